"""The base of all checked settings, and their kinds of number."""

from typing import Annotated, Self

from pydantic import BaseModel, ConfigDict, Field, ValidationError

from prosefold.support.errors import UserError

Count = Annotated[int, Field(gt=0)]
Whole = Annotated[int, Field(ge=0)]
Positive = Annotated[float, Field(gt=0)]
Weight = Annotated[float, Field(ge=0)]
Fraction = Annotated[float, Field(ge=0, le=1)]
Rate = Annotated[float, Field(ge=0, lt=1)]


def first_problem(error: ValidationError) -> str:
    problem = error.errors()[0]
    message = "no such field" if problem["type"] == "extra_forbidden" else problem["msg"]
    return f"{'.'.join(map(str, problem['loc']))}: {message}".removeprefix(": ")


class Settings(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    def changed(self, **changes: object) -> Self:
        """A checked copy with new values. None leaves a field as it is."""
        given = {name: value for name, value in changes.items() if value is not None}
        try:
            return self.model_validate(dict(self) | given)
        except ValidationError as error:
            raise UserError(first_problem(error)) from error
