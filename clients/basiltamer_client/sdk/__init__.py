"""Client, lesson and policy. Loads neither torch nor a task."""
