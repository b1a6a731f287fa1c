"""Fire clusters, crew assignment, geometry and features that the subgoal tasks share."""
