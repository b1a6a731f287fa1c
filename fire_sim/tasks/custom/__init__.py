"""Custom tasks: a built-in task with user-defined inputs or a user-defined reward."""
