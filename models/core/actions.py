"""What a shopper can do. An action is stored as its place in this list, so add only at the end."""

from typing import Final, Literal, get_args

Action = Literal["click", "favorite", "cart", "purchase", "search", "shown", "return", "remove"]
ACTIONS: Final[tuple[Action, ...]] = get_args(Action)
CLICK, FAVORITE, CART, PURCHASE, SEARCH, SHOWN, RETURN, REMOVE = range(len(ACTIONS))
ITEM_ACTIONS: Final = PURCHASE + 1
# With a quantity of zero or less, or a negative value. These are logged, and teach nothing.
UNDOING: Final[dict[Action, Action]] = {"purchase": "return", "cart": "remove"}
START: Final = SEARCH + 1  # in a sequence, the step that opens it, even if it is empty
