"""The rules at the top of paimon.h, checked for one function. Each check yields the faults."""

import contextlib
import re
from collections.abc import Callable, Iterator
from typing import Any

from . import spoiled, valid
from .calls import ARROW, ArrowArrayStream, Failure, call, drain
from .header import CONSTANTS, TABLES_OF_CALLBACKS, Function, Parameter
from .spoiled import Case, Promise
from .world import World

# These finish once they have begun to publish, whatever the scope says.
PUBLISHES = re.compile(".*_apply|commit_(truncate|drop.*)|table.*global_index|.*(create|re.*)_tag")


def _attempt(export: Function, values: list[Any]) -> Any:
    """The result, or the failure."""
    try:
        return call(export.name, *values)
    except Failure as failure:
        return failure


def _broken_promise(export: Function, parameter: Parameter, case: Case, result: Any) -> bool:
    code, message = (result.code, result.message) if isinstance(result, Failure) else ("OK", "")
    if case.promise == Promise.SURVIVED:
        return code == "INTERNAL" or (case.label == "NULL and empty" and "is NULL" in message)
    if case.promise == Promise.ACCEPTED:
        return code != "OK" and not (code == "UNSUPPORTED" and export.name in valid.UNSUPPORTED)
    if not export.is_fallible:
        return bool(result)
    if case.promise == Promise.UNSUPPORTED:
        return code != "UNSUPPORTED" or case.label not in message
    names = [f"'{name}'" for name in (parameter.name, case.field) if name]
    names += [f"{case.label} is"] * (parameter.type == "int32_t")
    is_named = case.promise == Promise.INVALID or any(name in message for name in names)
    return code != "INVALID_ARGUMENT" or not is_named


def _ownership(
    export: Function, values: list[Any], was_live: dict[str, bool], failed: bool
) -> Iterator[str]:
    for parameter, value in zip(export.parameters, values, strict=True):
        if value is None:
            continue
        if parameter.is_output:
            if failed and (value.release if parameter.target in ARROW else value[0]):
                yield f"'{parameter.name}' is not cleared"
        elif parameter.target == "ArrowArray":
            releases = [int(was_live[parameter.name])] if failed else [0, 1]
            if value.release or value.releases not in releases:
                yield f"'{parameter.name}' is not moved, or is released {value.releases} times"
        elif parameter.target == "ArrowSchema":
            if value.releases:
                yield f"'{parameter.name}' is released"
        elif parameter.target in TABLES_OF_CALLBACKS:
            if not failed:
                yield from ["'destroy' runs early"] * value.destroys
                out, holder = export.parameters[-1], export.parameters[0]
                owner = (out.target, values[-1][0]) if out.is_output else (holder.target, values[0])
                call(f"{owner[0]}_destroy", owner[1])
            if value.destroys != ((value[0] or 0) >= 24 and value[2] is not None):
                yield f"'destroy' runs {value.destroys} times"


def _try(export: Function, world: World, index: int, case: Case) -> tuple[list[str], Any]:
    values = valid.arguments(export, world)
    case.spoil(values)
    was_live = {
        of.name: bool(value and value.release)
        for of, value in zip(export.parameters, values, strict=True)
        if of.type == "struct ArrowArray *" and not of.is_output
    }
    files = world.files()
    result = _attempt(export, values)
    failed = isinstance(result, Failure)
    faults = list(_ownership(export, values, was_live, failed))
    if _broken_promise(export, export.parameters[index], case, result):
        faults.append(f"should be {case.promise.name}, but gives {result}")
    if failed and result.code == "INVALID_ARGUMENT" and world.files() != files:
        faults.append("is refused, but changes files")
    gave_callbacks = any(of.target in TABLES_OF_CALLBACKS for of in export.parameters)
    if not failed and case.promise == Promise.SURVIVED and not gave_callbacks:
        try:
            world.use(export.parameters[0].target)
        except Failure as later:
            faults += [f"later gives {later}"] * (later.code == "INTERNAL")
    return faults, result


def _in_world(export: Function, work: Callable[[World], None]) -> None:
    """A listing exists only while the library waits for the `list` callback."""
    if not any(parameter.target == "listing" for parameter in export.parameters):
        return work(valid.world_for(export))

    def gate(slot: Function, given: tuple[Any, ...]) -> None:
        if slot.name == "list" and "listing" not in world.handles:
            world.handles["listing"] = given[-1]
            work(world)

    world = valid.world_for(export, gate)
    with contextlib.suppress(Failure):
        world["table"]
    assert "listing" in world.handles
    return None


def bad_arguments(export: Function, announce: Callable[[str], None]) -> Iterator[str]:
    waiting = [
        (index, case)
        for index in range(len(export.parameters))
        for case in spoiled.cases(export, index)
    ]
    faults: list[str] = []
    passed: list[bool] = []

    def work(world: World) -> None:
        """A refusal changes nothing, so the world serves on, and in the end for a valid call."""
        while waiting:
            index, case = waiting.pop(0)
            label = f"'{export.parameters[index].name}' {case.label}"
            announce(label)
            found, result = _try(export, world, index, case)
            faults.extend(f"{label}: {fault}" for fault in found)
            if not (isinstance(result, Failure) and result.code == "INVALID_ARGUMENT"):
                return
        announce("valid arguments")
        if export.parameters:
            found, _ = _try(export, world, 0, Case("", Promise.ACCEPTED, lambda _: None))
            faults.extend(f"valid arguments: {fault}" for fault in found)
        else:
            call(export.name)
        passed.append(True)

    while not passed:
        _in_world(export, work)
    yield from faults
    for parameter in export.parameters:
        if spoiled.is_optional(export, parameter) and "NULL" not in export.comment:
            yield f"its comment does not say that '{parameter.name}' may be NULL"


def _stall(export: Function, request: int) -> tuple[bool | None, Any]:
    """Cancels while the host holds that request. Tells whether the host could see it, or None if
    there are fewer requests, and gives the result."""
    count, noticed = -1, None

    def gate(slot: Function, given: tuple[Any, ...]) -> int | None:
        nonlocal count, noticed
        if count < 0 or slot.result != "paimon_error *":
            return None
        count += 1
        if count != request + 1:
            return None
        call("scope_cancel", world["scope"])
        noticed = False
        try:
            call("scope_check", given[1])
        except Failure:
            noticed = True
            return int(call("error_new", CONSTANTS["CANCELLED"], b"cancelled"))
        return None

    world = valid.world_for(export, gate)
    values = valid.arguments(export, world)
    count = 0
    result = _attempt(export, values)
    if values and isinstance(values[-1], ArrowArrayStream) and not result:
        try:
            drain(values[-1])
        except Failure as failure:
            result = failure
    if export.name == "prefetch_poll" and not result:
        # The request may have been for the batch after the first.
        result = _attempt(export, values)
    return noticed, result


def cancellation(export: Function, announce: Callable[[str], None]) -> Iterator[str]:
    if not export.is_fallible or export.name == "listing_add":
        return
    for request in (0, 1, 3, 9, 27):
        announce(label := f"cancelled in request {request}")
        noticed, result = _stall(export, request)
        code = result.code if isinstance(result, Failure) else "OK"
        if noticed is None:
            if code != "OK" and export.name not in valid.UNSUPPORTED:
                yield f"on the host's file system: {result}"
            return
        has_published = request > 0 and code == "OK" and PUBLISHES.fullmatch(export.name)
        if not has_published and not (noticed and code == "CANCELLED"):
            yield f"{label}: gives {result or code}, and the host could tell: {noticed}"
