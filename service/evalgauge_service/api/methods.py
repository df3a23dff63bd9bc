"""The table of the service's methods: what runs each one, and who may call it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import attrgetter
from pkgutil import resolve_name
from typing import TYPE_CHECKING

from google.protobuf.message import Message

from evalgauge.columns import Batch
from evalgauge.v1 import service_pb2

from .handlers import StoreContext

if TYPE_CHECKING:
    from ..monitor import Monitor

SERVICE = service_pb2.DESCRIPTOR.services_by_name["EvalGaugeService"]

ROLES = ("read", "write", "admin")
READERS = ("read", "admin")
WRITERS = ("write", "admin")
ADMINS = ("admin",)


@dataclass(frozen=True)
class Method:
    """A unary method of service.proto. One whose request has a batch also has a twin that takes a stream."""

    name: str
    # "module:function" in `handlers`. It is imported on first use, so a process that only evaluates starts sooner.
    handler: str
    roles: tuple[str, ...]
    # Where the request names its model. A token that is limited to some models is checked against this.
    model_field: str | None = None
    needs_store: bool = False
    # Whether a small request can take long, as its work follows the rows that are stored.
    is_heavy: bool = False

    @property
    def rpc_names(self) -> tuple[str, ...]:
        takes_batch = "batch" in SERVICE.methods_by_name[self.name].input_type.fields_by_name
        return (self.name, f"{self.name}Stream") if takes_batch else (self.name,)

    @cached_property
    def function(self) -> Callable[..., Message]:
        function: Callable[..., Message] = resolve_name(f"{__package__}.handlers.{self.handler}")
        return function

    def model_of(self, request: Message) -> str:
        """Returns the name of the request's model, or "" if the method has none."""
        return str(attrgetter(self.model_field)(request)) if self.model_field else ""

    def run(
        self, request: Message, batch: Batch, monitor: "Callable[[], Monitor]", models: frozenset[str] | None = None
    ) -> Message:
        """Runs the handler. `monitor` is called only if the method needs the store."""
        if self.needs_store:
            return self.function(request, StoreContext(monitor(), batch, models))
        return self.function(request, batch)


METHODS = (
    Method("Evaluate", "evaluation:evaluate", ROLES),
    Method("Compare", "analyses:compare", ROLES),
    Method("FindCeiling", "analyses:find_ceiling", ROLES),
    Method("Blend", "analyses:blend", ROLES),
    Method("Diagnose", "analyses:diagnose", ROLES),
    Method("Register", "monitoring:register", WRITERS, "model", needs_store=True),
    Method("Record", "monitoring:record", WRITERS, "model", needs_store=True),
    Method("FindImports", "monitoring:find_imports", WRITERS, "model", needs_store=True),
    Method("ListImportBatches", "monitoring:list_import_batches", WRITERS, "model", needs_store=True),
    Method("SetReference", "monitoring:set_reference", WRITERS, "model", needs_store=True, is_heavy=True),
    Method("Query", "monitoring:query", READERS, "selection.model", needs_store=True, is_heavy=True),
    Method("History", "monitoring:history", READERS, "selection.model", needs_store=True, is_heavy=True),
    Method(
        "CompareVersions", "monitoring:compare_versions", READERS, "selection.model", needs_store=True, is_heavy=True
    ),
    Method("GetModel", "monitoring:get_model", ROLES, "model", needs_store=True),
    Method("ListModels", "monitoring:list_models", READERS, needs_store=True),
    Method("DeleteModel", "monitoring:delete_model", ADMINS, "model", needs_store=True, is_heavy=True),
)

RPCS = {name: method for method in METHODS for name in method.rpc_names}
"""The method behind each RPC. "Record" and "RecordStream" share one."""
