"""Builds logs for what no recorded one shows: GPUs, TPUs, odd names and damage."""

from tensorboard.compat.proto.event_pb2 import Event
from tensorboard.compat.proto.graph_pb2 import GraphDef

from tb_plugin_graphtrace.formats.event_files import event_file_bytes
from tb_plugin_graphtrace.formats.protos import HloProto, XSpace

PS_PER_US = 10**6


def event(name, start_us, duration_us, **stats):
    return name, start_us, duration_us, stats


def call(function, executor_id, start_us, duration_us):
    """What the Python thread records for one call of a tf.function."""
    return [
        event("EagerExecute", start_us, duration_us, eager_op=f"__inference_{function}_1", is_func=1),
        event("FunctionRun", start_us + 1, 1, id=executor_id),
    ]


def _add_stats(plane, holder, stats):
    for name, value in stats.items():
        known = {entry.value.name: entry.key for entry in plane.stat_metadata}
        key = known.get(name.encode(), len(known) + 1)
        if key > len(known):
            plane.stat_metadata.add(key=key).value.name = name.encode()
        field = {int: "int64_value", str: "str_value", bytes: "bytes_value"}[type(value)]
        holder.stats.add(metadata_id=key, **{field: value.encode() if isinstance(value, str) else value})


def xspace(planes, programs=None, errors=(), metadata=None):
    """`planes` maps plane -> line -> events; `metadata` maps an event's name to its display name and stats."""
    space = XSpace(errors=[error.encode() for error in errors])
    for plane_name, lines in planes.items():
        plane, keys = space.planes.add(name=plane_name.encode()), {}
        for line_name, events in lines.items():
            line = plane.lines.add(name=line_name.encode())
            for name, start_us, duration_us, stats in events:
                if name not in keys:
                    keys[name] = len(keys) + 1
                    entry = plane.event_metadata.add(key=keys[name]).value
                    display_name, shared = (metadata or {}).get(name, ("", {}))
                    entry.name, entry.display_name = name.encode(), display_name.encode()
                    _add_stats(plane, entry, shared)
                times = {"offset_ps": round(start_us * PS_PER_US), "duration_ps": round(duration_us * PS_PER_US)}
                _add_stats(plane, line.events.add(metadata_id=keys[name], **times), stats)
    plane = space.planes.add(name=b"/host:metadata")
    for program, module in (programs or {}).items():
        entry = plane.event_metadata.add(key=program).value
        entry.name = module.hlo_module.name + b"(%d)" % (program % 2**64)
        _add_stats(plane, entry, {"Hlo Proto": module.SerializeToString()})
    return space


def hlo(name, *instructions):
    """Each instruction is its name, opcode, op_name and operands' names."""
    proto, ids = HloProto(), {each[0]: position + 1 for position, each in enumerate(instructions)}
    proto.hlo_module.name, proto.hlo_module.entry_computation_id = name.encode(), 1
    computation = proto.hlo_module.computations.add(id=1, root_id=len(ids))
    for own, opcode, op_name, *operands in instructions:
        added = computation.instructions.add(name=own.encode(), opcode=opcode.encode(), id=ids[own])
        added.metadata.op_name = op_name.encode()
        added.operand_ids.extend(ids[operand] for operand in operands)
    return proto


def graph_def(*nodes):
    """Each node is "name Type input input …"."""
    graph = GraphDef()
    for name, op_type, *inputs in map(str.split, nodes):
        graph.node.add(name=name, op=op_type, input=inputs)
    return graph


def write_run(folder, graph=None, space=None, events=(), host="host"):
    folder.mkdir(parents=True, exist_ok=True)
    events = [*events, *([] if graph is None else [Event(graph_def=graph.SerializeToString())])]
    if events:
        (folder / "events.out.tfevents.1.host").write_bytes(event_file_bytes(events))
    if space is not None:
        profile = folder / "plugins" / "profile" / "2026_01_01_00_00_00"
        profile.mkdir(parents=True, exist_ok=True)
        (profile / f"{host}.xplane.pb").write_bytes(space.SerializeToString())
    return folder
