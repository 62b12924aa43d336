"""What a row counts as, by the kind of event, the quantity, the click or the rating beside it."""

import re
from collections.abc import Callable, Sequence
from difflib import get_close_matches
from unicodedata import normalize

import numpy as np

from ncf.config.data import FileSettings, Treatment
from ncf.data.log import DISLIKE, Log
from ncf.errors import NcfError, NoRowsError
from ncf.system.words import counted

# A kind has to match whole, less its case and punctuation, so that return_visit is no return.
THING = (
    "(?:(?:from|to)?(?:order|purchase|product|item|cart|basket|bag|wishlist|watchlist|list|favou?rites?))*"
)
RETURNS = re.compile(f"{THING}(?:(?:return|refund)(?:s|ed)?|cancel(?:l?ed|l?ation)?|chargeback){THING}")
DISLIKES = re.compile(
    f"{THING}(?:disliked?|thumbs?down|downvoted?|notinterested|hide|hidden|-[0-9.]+){THING}"
)
NOT_LIKES = re.compile(
    f"{THING}(?:(?:remove|delete|un(?:like|favou?rite|save|subscribe|follow|star))e?d?|skip(?:ped)?){THING}"
)
PURCHASES = re.compile(
    f"{THING}(?:purchased?|buy|bought|transaction|sale|paid|order(?:ed|completed|placed)?|placedorder){THING}"
)
BROWSING = re.compile(
    f"{THING}(?:(?:page|detail)?view(?:ed)?|pv|click(?:ed)?|select|add(?:ed)?|cart|wishlist|fav|liked?){THING}"
)
SHOWN = re.compile(f"{THING}(?:impressions?|shown|exposure){THING}")
MOST_KINDS = 200  # a column with more holds something else, such as the names of concerts
LISTED_KINDS = 12
TAKEN_AS = {0: "left out", "return": "returns", "dislike": "dislikes"}


def _plain(kind: str) -> str:
    return re.sub(r"[\s_:]|(?<=\D)[-.]", "", normalize("NFKC", kind).casefold())


def is_kind(text: str) -> bool:
    """Whether `text` is a usual word for a kind of event."""
    patterns = (RETURNS, DISLIKES, NOT_LIKES, SHOWN, PURCHASES, BROWSING)
    return text[:1].isalpha() and any(pattern.fullmatch(_plain(text)) for pattern in patterns)


class Meaning:
    """Takes in a table's columns in the order of the methods. `name` describes each for the user."""

    def __init__(self, rows: int, settings: FileSettings, *, has_clicks: bool) -> None:
        self.counts = np.ones(rows, bool)
        self.sentences: list[str] = []
        self._settings = settings
        self._weights: np.ndarray | None = None
        self._amounts: np.ndarray | None = None
        self._has_clicks, self._has_quantities = has_clicks, False
        self._has_actions = False  # kinds of event say what happened in each row
        self._taken: set[str] = set()  # a column of quantities or clicks may have a rating's name too

    def take_kinds(self, name: str, kinds: Sequence[str], codes: np.ndarray) -> None:
        """`codes` are positions in `kinds`, or -1 for a row without one."""
        if len(kinds) > MOST_KINDS and self._settings.event is None and not self._settings.events:
            return
        kinds = [*kinds, ""]
        keys = list(map(_plain, kinds))
        given = {_plain(kind): treatment for kind, treatment in (self._settings.events or {}).items()}
        treatments = [given.get(key, self._usual_treatment(key)) for key in keys]

        # Where no kind has a usual word for a purchase, any that is not browsing may be one.
        bought = [bool(PURCHASES.fullmatch(key)) for key in keys]
        if not any(bought):
            bought = [not (BROWSING.fullmatch(key) or SHOWN.fullmatch(key)) for key in keys]
        amounts = [
            -1 if treatment == "return" else DISLIKE if treatment == "dislike" else is_bought
            for treatment, is_bought in zip(treatments, bought, strict=True)
        ]
        weights = np.array([1 if isinstance(each, str) else each for each in treatments], np.float32)
        self._amounts, self._weights = np.array(amounts, np.float32)[codes], weights[codes]
        self.counts &= self._weights > 0
        self._has_actions = any(map(is_kind, kinds))

        rows = np.roll(np.bincount(codes + 1, minlength=len(kinds)), -1)
        # The kinds that do not simply count are always shown.
        order = sorted(np.flatnonzero(rows), key=lambda at: (treatments[at] == 1, -rows[at], kinds[at]))
        shown = [
            f"{rows[at]:,} {kinds[at] or 'blank'}{_remark(treatments[at])}" for at in order[:LISTED_KINDS]
        ]
        if others := order[LISTED_KINDS:]:
            shown.append(f"{rows[others].sum():,} of {len(others):,} other kinds")
        self.sentences.append(f"Events in {name}: {', '.join(shown)}. data.events weighs them.")
        unweighed = [key for key in keys if key not in given and self._usual_treatment(key) == 1]
        self._check_given_kinds(name, keys, unweighed)

    def _usual_treatment(self, kind: str) -> Treatment:
        if RETURNS.fullmatch(kind):
            return "return"
        if DISLIKES.fullmatch(kind):
            return "dislike"
        only_shown = SHOWN.fullmatch(kind) and not self._has_clicks
        return 0 if only_shown or NOT_LIKES.fullmatch(kind) else 1

    def _check_given_kinds(self, name: str, present: list[str], unweighed: list[str]) -> None:
        """A day's rows may well lack a kind, so only what looks like a slip is refused."""
        for kind in self._settings.events or {}:
            if _plain(kind) in present:
                continue
            if near := get_close_matches(_plain(kind), unweighed, n=1, cutoff=0.85):
                raise NcfError(f"data.events has {kind!r}, which is not in {name}. Did you mean {near[0]}?")
            self.sentences.append(f"No event is a {kind!r}, which data.events names.")

    def take_quantities(self, name: str, quantities: np.ndarray) -> None:
        """NaN is an empty cell, and counts as one."""
        quantities = np.where(np.isnan(quantities), np.float32(1), quantities)
        by_kind = np.ones_like(quantities) if self._amounts is None else self._amounts
        bought, returned = by_kind == 1, by_kind == -1
        self._amounts = np.where(bought, quantities, by_kind)
        self._amounts[returned] = np.where(quantities[returned] == 0, -1, -abs(quantities[returned]))
        self._has_quantities = True
        self._taken.add(name)

        if returns := np.count_nonzero(self.counts & bought & (quantities < 0)):
            self.sentences.append(
                f"{counted(returns, 'row')} with a negative number in {name}: taken as returns, which cancel "
                "purchases (data.quantity)."
            )
        # A view may have the quantity 0, but less than none in a cart is a removal.
        self._leave_out(bought & (quantities == 0), f"with 0 in {name}", "data.quantity")
        self._leave_out((by_kind == 0) & (quantities < 0), f"that lower {name} in a cart", "data.quantity")

    def take_clicks(self, name: str, clicks: np.ndarray) -> None:
        if np.isnan(clicks).all():  # it holds something else, such as addresses
            return
        self._taken.add(name)
        unclicked = ~(clicks > 0)
        if self._amounts is not None and (self._has_actions or self._has_quantities):
            unclicked &= self._amounts == 0  # a purchase or a return needs no click
        self._leave_out(unclicked, f"with 0 or nothing in {name}", "data.rating=none keeps them")

    def take_ratings(
        self, name: str, distinct: np.ndarray, parse: Callable[[], np.ndarray], *, is_scale: bool
    ) -> None:
        """Most ratings say nothing against a row, which their `distinct` values show without `parse`.

        Where the column `is_scale`, and not a column of votes, only its negative values need be there.
        """
        least, distinct = self._settings.min_rating, distinct[np.isfinite(distinct)]
        if self._settings.feedback != "implicit" or name in self._taken or not (len(distinct) or is_scale):
            return
        threshold = 0 if least is None else min(least, 0)
        has_dislikes = bool((distinct < threshold).any())
        is_vote = least is None and not is_scale and bool(np.isin(distinct, (-1, 0, 1)).all())
        if has_dislikes or (is_vote and 0 in distinct):
            ratings = parse()
            # Beside a click, a view or a purchase, 0 only says that there was no vote.
            if is_vote and not (self._has_clicks or self._has_actions or self._has_quantities):
                self._leave_out(ratings == 0, f"with 0 in {name}", "data.rating=none keeps them")
            if has_dislikes:
                self._dislike(ratings < threshold, name)
        if least is None and not is_vote:
            but = ", apart from the negative ones" if has_dislikes else ""
            self.sentences.append(
                f"The values in {name} went unused{but}: a low one counts as much as a high one. "
                "See data.min_rating and data.feedback."
            )

    def narrowed(self, keep: np.ndarray) -> np.ndarray:
        """Of the rows in `keep`, which are those taken in here, the ones that count."""
        if self.counts.all():
            return keep
        narrowed = keep.copy()
        narrowed[keep] = self.counts
        return narrowed

    def fill_in(self, log: Log, table: str) -> None:
        """`log` has the rows that count."""
        if not self.counts.any():
            raise NoRowsError(" ".join([f"No row of {table} counts as an interaction.", *self.sentences]))
        log.meaning = self.sentences
        if self._weights is not None and (self._weights[self.counts] != 1).any():
            log.weights = self._weights[self.counts]
        if self._amounts is not None and (self._has_quantities or self._amounts[self.counts].min() <= 0):
            log.amounts = self._amounts[self.counts]

    def _leave_out(self, rows: np.ndarray, which: str, key: str) -> None:
        if count := np.count_nonzero(rows & self.counts):
            self.counts &= ~rows
            self.sentences.append(f"{counted(count, 'row')} {which}: left out ({key}).")

    def _dislike(self, rows: np.ndarray, name: str) -> None:
        if self._amounts is None:
            self._amounts = np.ones(len(rows), np.float32)
        self._amounts[rows] = DISLIKE
        disliked = counted(np.count_nonzero(rows & self.counts), "row")
        self.sentences.append(
            f"{disliked} with a negative number in {name}: taken as "
            "dislikes (data.rating=none keeps them as likes)."
        )


def _remark(treatment: Treatment) -> str:
    return "" if treatment == 1 else f" ({TAKEN_AS.get(treatment) or f'weight {treatment:g}'})"
