from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Settings or a stored record: immutable, and an unknown key is an error."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)
