"""Turn the values that a user gives into a node's fields."""
