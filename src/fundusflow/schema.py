"""Settings and stored records: immutable, typed, and strict about their keys."""

import difflib
from collections.abc import Callable, Collection, Iterable, Mapping
from typing import Any, Self

from pydantic import BaseModel, ConfigDict, ValidationError, model_validator

from fundusflow.errors import FundusflowError, listed


class Strict(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    @model_validator(mode="before")
    @classmethod
    def _name_unknown_keys(cls, data: Any) -> Any:
        known = cls.model_fields
        if isinstance(data, dict) and (unknown := [key for key in data if key not in known]):
            raise ValueError("; ".join(unknown_name(str(key), known) for key in unknown))
        return data

    @classmethod
    def checked(cls, data: Any, source: str) -> Self:
        """Validate what a user wrote, and list every problem with its place."""
        try:
            return cls.model_validate(data)
        except ValidationError as error:
            lines = [
                ": ".join(filter(None, (".".join(map(str, problem["loc"])), problem["msg"])))
                for problem in error.errors()
            ]
            message = listed(f"Correct {source}", lines).replace("Value error, ", "")
            raise FundusflowError(message) from None


def active[Entry](entries: Mapping[str, Entry | None]) -> dict[str, Entry]:
    """Config files merge key by key, so an entry is switched off by setting it to null."""
    return {name: entry for name, entry in entries.items() if entry is not None}


def one_of(known: Collection[str]) -> Callable[[str], str]:
    """A validator for names that a declaration lists."""

    def validate(name: str) -> str:
        if name not in known:
            raise ValueError(unknown_name(name, known))
        return name

    return validate


def unknown_name(name: str, known: Iterable[str]) -> str:
    close = difflib.get_close_matches(name.lower(), list(known), n=1)
    advice = f"did you mean '{close[0]}'?" if close else f"choose from {', '.join(known)}"
    return f"'{name}' is not valid here, {advice}"
