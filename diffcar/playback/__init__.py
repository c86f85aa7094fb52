"""One car on scripted inputs: the script's file, the run, and its trace."""
