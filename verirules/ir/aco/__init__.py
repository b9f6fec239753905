"""ACO text, as Mesa's AMD back end prints it after instruction selection."""
