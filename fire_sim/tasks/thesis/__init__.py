"""The task of the thesis: an action is a move of one cell, and the observation is the whole map."""
