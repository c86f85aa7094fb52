"""The rigid body: its motion, its collisions and its damage."""
