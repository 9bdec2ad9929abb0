"""What a shopper can do. An action is stored as its place in this list, so add only at the end."""

from typing import Final, Literal, get_args

Action = Literal["click", "favorite", "cart", "purchase", "search", "shown"]
ACTIONS: Final[tuple[Action, ...]] = get_args(Action)
CLICK, FAVORITE, CART, PURCHASE, SEARCH, SHOWN = range(len(ACTIONS))
ITEM_ACTIONS: Final = PURCHASE + 1
START: Final = SEARCH + 1  # in a sequence, the step that opens it, even if it is empty
