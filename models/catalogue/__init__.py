"""Products, and the updates, rules and filters that apply to them."""
