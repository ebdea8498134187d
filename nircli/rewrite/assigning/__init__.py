"""From the values that a user gives to a node's fields."""
