"""What a car drives in: gravity and air, terrain, surfaces, obstacles, tracks and the cast."""
