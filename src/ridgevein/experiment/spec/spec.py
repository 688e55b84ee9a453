"""One experiment, typed and checked: a data set, a protocol and a method."""

from contextlib import suppress
from typing import Any, Self

from pydantic import Field, SerializeAsAny, field_validator, model_validator

from ridgevein.core.degrade import Degrade
from ridgevein.core.errors import InputError, listing, unknown
from ridgevein.core.registry import BUILT_IN, build, registered
from ridgevein.core.settings import Settings, checked, flattened, portable, with_defaults
from ridgevein.datasets.dataset import Dataset
from ridgevein.experiment.protocols.protocol import Protocol
from ridgevein.method.method import SCORING_KEYS, STAGE_KEYS, Keys, Method
from ridgevein.method.model import Model


class Setup(Settings):
    """What a method is tried on."""

    dataset: Dataset
    protocol: SerializeAsAny[Protocol]
    task: str | None = None
    """Left out, the protocol's; and `textures` if a batch finds no live class."""
    degrade: Degrade = Field(default_factory=Degrade)
    label: str | None = Field(None, min_length=1, max_length=200)
    """The method's name in tables and plots."""
    keep_model: bool = False
    """Liveness: save each fold's model in the run's folder."""

    @model_validator(mode="before")
    @classmethod
    def _default_protocol(cls, keys: dict[str, Any]) -> dict[str, Any]:
        dataset, usual = keys.get("dataset"), "official"
        with suppress(InputError, KeyError, TypeError):  # the fields' own validators report it
            declaring = ("task", keys["task"]) if "task" in keys else ("layout", _layout(dataset))
            usual = registered(*declaring).protocol
        return with_defaults(keys, {"protocol": usual})

    @field_validator("protocol", mode="before")
    @classmethod
    def _protocol(cls, value: Any) -> Protocol:
        return build("protocol", Protocol, value)

    @model_validator(mode="after")
    def _task_fits(self) -> Self:
        self.require_command(self.tasks[0].command)
        if self.protocol.layout not in ("", layout := self.dataset.layout):
            own = [n for n in BUILT_IN["protocol"] if registered("protocol", n).layout == layout]
            raise ValueError(
                f"protocol {self.protocol.name} is for layout {self.protocol.layout}; "
                f"{layout} has {listing(own) or 'none of its own'}"
            )
        return self

    @property
    def tasks(self) -> list[Any]:
        """The classes of those that it may mean."""
        names = [self.task] if self.task else self.protocol.tasks
        return [registered("task", name) for name in names]

    def require_command(self, command: str, source: object = "task") -> None:
        if self.task and self.tasks[0].command != command:
            raise InputError(f"{source}: task {self.task} is for `{self.tasks[0].command}`")
        if (own := _usual_task(self.protocol).command) != command:
            others = [
                name
                for name in BUILT_IN["protocol"]
                if _usual_task(registered("protocol", name)).command == command
            ]
            raise InputError(
                f"{source}: protocol {self.protocol.name} is for `{own}`; "
                f"`{command}` takes {listing(others)}"
            )


class Spec(Setup):
    """In a file, the method's keys stand beside the others."""

    method: Method

    @classmethod
    def of(cls, keys: Keys, source: object) -> Spec:
        for key in keys.keys() - SPEC_KEYS:
            raise InputError(f"{source}: {unknown('key', key, SPEC_KEYS)}")
        own = {key: keys[key] for key in Setup.model_fields if keys.get(key) is not None}
        setup = checked(Setup, own, source)
        rest = {key: value for key, value in keys.items() if key in Method.model_fields}
        task = setup.tasks[0]
        defaults = task.method_defaults | task.defaults_by_modality.get(
            str(keys.get("modality")), {}
        )
        method = Method.of(rest, source, defaults)
        if problem := task.objection(method, setup.protocol):
            raise InputError(f"{source}: {problem}")
        spec = cls.model_construct(**dict(setup), method=method)
        if spec.keep_model:
            spec.require_storable_model()
        return spec

    def require_storable_model(self) -> None:
        parts = (part for method in self.method.plain_methods for part in method.descriptor)
        if fixed := [part.name for part in parts if not part.describes_new_images]:
            raise InputError(
                f"a model could not score new images with {fixed[0]} features; use `ccp eval`"
            )
        if (task := self.tasks[0]).name != "liveness":
            raise InputError(
                f"only a detector is saved as a model; task {task.name} is for `{task.command}`"
            )

    def filled_in(self) -> dict[str, Any]:
        """Every key with its value, as a spec file would give it."""
        return self.model_dump(mode="json", exclude={"method"}) | self.method.filled_in()

    def as_measured(self) -> Self:
        """Without the guard where it has no part, or would refuse all that is to be measured."""
        if self.tasks[0].guarded and not (self.method.any_size or self.protocol.changes_sensor):
            return self
        return self.model_copy(update={"method": self.method.model_copy(update={"guard": None})})

    def departures(self) -> list[str]:
        """The parts that are not as in the papers, whichever descriptors and protocol it names."""
        usual = Method.of({}, "", _usual_task(self.protocol).method_defaults)
        parts = [
            key
            for key in SCORING_KEYS
            if key != "descriptor" and getattr(self.method, key) != getattr(usual, key)
        ]
        for part in self.method.descriptor:
            if part.model_dump(exclude_defaults=True, exclude={"name", *part.keys_in_table_name}):
                parts.append("descriptor")
        if self.protocol.model_dump(exclude_defaults=True, exclude={"name"}):
            parts.append("protocol")
        return list(dict.fromkeys(parts))


SPEC_KEYS = {*Setup.model_fields, *Method.model_fields}


def spec_for_model(keys: Keys, model: Model, source: object) -> Spec:
    """The spec with the model's method. Where it names a method, that must be the model's."""
    trained = model.method.filled_in()
    scoring = {key: trained.get(key) for key in SCORING_KEYS}
    if "asked" in model.about or keys.get("fuse") or keys.get("tune"):
        if keys.keys() & {"descriptor", "classifier", "fuse", "tune"}:
            _require_as_asked(Spec.of(keys, source).method, model, source)
        keys = {key: value for key, value in keys.items() if key not in STAGE_KEYS}
    for key, own in (("modality", model.method.modality), ("task", "liveness")):
        if keys.get(key) not in (None, own):
            raise InputError(f"{source}: {key} is {keys[key]}, but the model's is {own}")
    spec = Spec.of(scoring | {"any_size": model.method.any_size, **keys}, source)
    names, trained_names = (
        "+".join(part.name for part in each.descriptor) for each in (spec.method, model.method)
    )
    included = {*SCORING_KEYS, *({"guard"} & keys.keys())}
    included -= {*STAGE_KEYS} if "asked" in model.about else {"fuse", "tune"}
    stated = spec.method.model_dump(mode="json", include=included, exclude_unset=True)
    if len(stated.get("descriptor", ())) == 1:
        stated["descriptor"] = stated["descriptor"][0]
    asked = {"descriptor": names} | flattened(portable(stated))
    had = {"descriptor": trained_names} | flattened(trained)
    settled = flattened({"preprocess": model.preprocess.model_dump(mode="json")})
    for key, value in asked.items():
        if value not in (had.get(key), settled.get(key, had.get(key))) and value is not None:
            found = had.get(key, portable(trained[key.partition(".")[0]]))
            raise InputError(
                f"{source}: {key} is {value}, but the model was trained with {found}. "
                "Remove the key, or leave out --model."
            )
    taken = (*SCORING_KEYS, "guard") if spec.method.guard and model.method.guard else SCORING_KEYS
    method = spec.method.model_copy(update={key: getattr(model.method, key) for key in taken})
    return spec.model_copy(update={"method": method})


def _require_as_asked(method: Method, model: Model, source: object) -> None:
    if portable(method.stage_keys()) != model.about.get("asked"):
        raise InputError(
            f"{source}: its method is not the one that trained the model. "
            "Remove the method's keys, or leave out --model."
        )


def _usual_task(protocol: Protocol | type[Protocol]) -> Any:
    return registered("task", protocol.tasks[0])


def _layout(dataset: Any) -> str:
    return dataset.layout if isinstance(dataset, Dataset) else dataset["layout"]
