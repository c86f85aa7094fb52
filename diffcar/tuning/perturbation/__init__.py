"""How the battery responds to small changes of one car."""
