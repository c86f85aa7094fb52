"""From the engine to the wheels: clutch, gearbox, differentials and wheel spin."""
