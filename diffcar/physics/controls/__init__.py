"""Between the player and the car: inputs, steering, driver assists and arcade help."""
