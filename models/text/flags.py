"""True and false, as files and requests spell them."""

from typing import Final

import polars as pl

_FLAGS: Final = {
    **dict.fromkeys(("true", "t", "yes", "y", "instock", "available"), True),
    **dict.fromkeys(("preorder", "backorder", "onbackorder", "limitedavailability"), True),
    **dict.fromkeys(("false", "f", "no", "n", "outofstock", "soldout", "unavailable"), False),
}


def parse_flags(text: pl.Expr) -> pl.Expr:
    """A word such as `yes` or `out of stock`, or a count; null for anything else."""
    word = text.str.to_lowercase().str.replace_all("[ _-]", "")
    return pl.coalesce(
        word.replace_strict(_FLAGS, default=None, return_dtype=pl.Boolean),
        text.cast(pl.Float64, strict=False).fill_nan(None) > 0,
    )
