"""Reading a data logger's file into channels in SI."""
