"""One car on scripted inputs: the script's file, and the loop that plays it."""
