"""The bases of all that is read from a settings file or from a page."""

from pydantic import BaseModel, ConfigDict


class Strict(BaseModel):
    """Refuses an unknown key, and a value of another type."""

    model_config = ConfigDict(extra="forbid", frozen=True, strict=True)


class Finite(Strict):
    """Also refuses infinity and NaN."""

    model_config = ConfigDict(allow_inf_nan=False)
