"""Calls a function of the exported C or C# on rows of numbers, in a program of its own."""

import dataclasses
import os
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import jax
import numpy as np

from diffcar import Car, World, load_car
from diffcar.car.build import plain_dials
from diffcar.car.car_json import json_text
from diffcar.compiler.ir.graph import BOOL
from diffcar.export import c, csharp
from diffcar.export.boundary import ENGINES
from diffcar.export.records import Leaf
from diffcar.export.routines import Parameter, routines
from diffcar.export.sizes import SMALL
from diffcar.export.statements import TYPES, Dialect

STRICT_C = ["-std=c99", "-Wall", "-Wextra", "-Werror", "-pedantic", "-O2"]
_SETTINGS = ("tick_hz", "substeps", "gravity_m_per_s2", "air_density_kg_per_m3")
_DOTNET = {"DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": "1", "DOTNET_EnableDiagnostics": "0"}

# Arguments: the function, a car's JSON, the engine, the world's `_SETTINGS`, and whether the
# rig is the trailer's.
_C = """
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include "diffcar.h"
static char json[1 << 20];
static double row[1024];
int main(int count, char **given) {
    DiffcarDials dials; DiffcarWorld world; DiffcarRig made[2], *rig = made, *trailer = made + 1;
    const char *fault = NULL; int line = 0;
    diffcar_default_dials(&dials);
    if (count != 9) return 1;
    if (*given[2]) {
        json[fread(json, 1, sizeof json - 1, fopen(given[2], "rb"))] = 0;
        fault = diffcar_load_dials(json, &dials, &line);
    }
    diffcar_default_world((DiffcarEngine)atoi(given[3]), &world);
    world.tick_hz = (float)atof(given[4]); world.substeps = atoi(given[5]);
    world.gravity_m_per_s2 = (float)atof(given[6]);
    world.air_density_kg_per_m3 = (float)atof(given[7]);
    if (!fault) fault = diffcar_prepare(&dials, &world, rig);
    if (!fault && (atoi(given[8]) || dials.trailer.axle_count))
        fault = diffcar_prepare_trailer(&dials, &world, trailer);
    if (atoi(given[8])) rig = trailer;
    if (line) fprintf(stderr, "line %d: ", line);
    if (fault) return fputs(fault, stderr), 2;
    JOBS
    return 0;
}
"""
_CSHARP = """
using System; using System.IO; using System.Runtime.InteropServices; using Diffcar;
static class Program {
    static readonly double[] row = new double[1024];
    static readonly Stream input = new BufferedStream(Console.OpenStandardInput(), 1 << 16);
    static readonly Stream output = new BufferedStream(Console.OpenStandardOutput(), 1 << 16);
    static Span<byte> Bytes(int count) => MemoryMarshal.AsBytes(row.AsSpan(0, count));
    static bool Read(int count) => input.ReadAtLeast(Bytes(count), 8 * count, false) > 0;
    static int Main(string[] given) {
        Rig rig = new Rig(), trailer = new Rig();
        long allocated = 0, before;
        try {
            var text = given[1] == "" ? null : File.ReadAllBytes(given[1]);
            var dials = text == null ? new Dials()
                : Dials.FromJson(System.Text.Encoding.UTF8.GetString(text));
            var world = new World((Engine)int.Parse(given[2]));
            world.tick_hz = float.Parse(given[3]); world.substeps = int.Parse(given[4]);
            world.gravity_m_per_s2 = float.Parse(given[5]);
            world.air_density_kg_per_m3 = float.Parse(given[6]);
            Vehicle.Prepare(dials, world, rig);
            if (given[7] == "1" || dials.trailer.axle_count > 0)
                Vehicle.PrepareTrailer(dials, world, trailer);
            if (given[7] == "1") rig = trailer;
        } catch (Exception fault) when (fault is FormatException || fault is ArgumentException) {
            Console.Error.Write(fault.Message);
            return 2;
        }
        JOBS
        output.Flush();
        if (allocated > 0) Console.Error.Write($"{given[0]} allocated {allocated} bytes");
        return allocated > 0 ? 2 : 0;
    }
}
"""


class Refused(Exception):
    """With the program's message."""


def export_hatch(language: str, folder: Path, wheels: int = SMALL) -> None:
    writer = {"c": c, "csharp": csharp}[language]
    files = writer.files(plain_dials(load_car("hatch")), "hatch", World(), wheels)
    for name, text in files.items():
        (folder / name).write_text(text)


def _jobs(wheels: int) -> dict[str, list[Parameter]]:
    """The parameters of each public function of the vehicle, after the rig."""
    jobs = {name: x.parameters[1:] for name, x in routines(wheels).items() if x.doc}
    jobs = {name: given for name, given in jobs.items() if given[0].name != "driver"}
    inputs, _, state, forces = jobs["compute_forces"]
    return jobs | {"step": [inputs, *jobs["get_probes"][:2], state, forces]}


def _in_row(parameters: list[Parameter]) -> list[Parameter]:
    """The program makes a trailer's rig, as it does the car's."""
    return [p for p in parameters if p.name != "trailer"]


def _numbers(parameters: list[Parameter]) -> Iterator[tuple[Parameter, Leaf, int]]:
    for p in _in_row(parameters):
        yield from ((p, leaf, index) for leaf in p.leaves for index in range(leaf.count or 1))


def _copies(dialect: Dialect, parameters: list[Parameter]) -> tuple[list[str], list[str]]:
    """Statements from the row to every parameter, and from the written ones back."""
    reads, writes = [], []
    for at, (p, leaf, index) in enumerate(_numbers(parameters)):
        place = dialect.place(p.name, leaf, index, p.by_value)
        flag = leaf.type == BOOL
        reads.append(
            f"{place} = {f'row[{at}] != 0' if flag else f'({TYPES[leaf.type]})row[{at}]'};"
        )
        if p.written:
            writes.append(f"row[{len(writes)}] = {f'{place} ? 1 : 0' if flag else place};")
    return reads, writes


def _c_job(name: str, parameters: list[Parameter]) -> str:
    reads, writes = _copies(c.C, parameters)
    declared = (
        f"{c.type_name(p.type)} {p.name}{'[1]' * (not p.by_value)};" for p in _in_row(parameters)
    )
    return f"""if (!strcmp(given[1], "{name}")) while (fread(row, 8, {len(reads)}, stdin)) {{
        {" ".join([*declared, *reads])}
        diffcar_{name}(rig, {", ".join(p.name for p in parameters)});
        {" ".join(writes)} fwrite(row, 8, {len(writes)}, stdout);
    }}"""


def _csharp_job(name: str, parameters: list[Parameter]) -> str:
    reads, writes = _copies(csharp.CSHARP, parameters)
    declared = (f"var {p.name} = new {csharp.type_name(p.type)}();" for p in _in_row(parameters))
    return f"""if (given[0] == "{name}") {{ {" ".join(declared)}
        while (Read({len(reads)})) {{
            {" ".join(reads)}
            before = GC.GetAllocatedBytesForCurrentThread();
            Vehicle.{csharp.method_name(name)}(rig, {", ".join(p.name for p in parameters)});
            allocated += GC.GetAllocatedBytesForCurrentThread() - before;
            {" ".join(writes)} output.Write(Bytes({len(writes)}));
        }}
    }}"""


@dataclasses.dataclass(frozen=True)
class Harness:
    folder: Path
    command: list[Any]
    wheels: int

    @staticmethod
    def build(language: str, folder: Path, wheels: int = SMALL, *c_flags: str) -> "Harness":
        """With the hatch built in."""
        export_hatch(language, folder, wheels)
        job, main = (_c_job, _C) if language == "c" else (_csharp_job, _CSHARP)
        main = main.replace("JOBS", "\n".join(job(*item) for item in _jobs(wheels).items()))
        if language == "c":
            (folder / "main.c").write_text(main)
            cc = os.environ.get("CC", "cc")
            _run([cc, *STRICT_C, *c_flags, "-c", "diffcar.c"], folder)
            _run([cc, "main.c", "diffcar.o", "-lm", "-o", "harness"], folder)
            return Harness(folder, [folder / "harness"], wheels)
        (folder / "Main.cs").write_text(main)
        compile_csharp(folder, "-t:library", "Diffcar.cs")
        compile_csharp(folder, "-r:Diffcar.dll", "Main.cs", standard=False)
        (folder / "Main.runtimeconfig.json").write_text(
            '{"runtimeOptions": {"rollForward": "LatestMajor",'
            ' "framework": {"name": "Microsoft.NETCore.App", "version": "8.0.0"}}}'
        )
        return Harness(folder, [dotnet(), folder / "Main.exe"], wheels)

    def call(
        self,
        name: str,
        car: Car | bytes | None,
        /,
        rows: int = 1,
        engine: str = "native",
        world: World | None = None,
        towed: bool = False,
        **given: Any,
    ) -> dict[str, np.ndarray]:
        """What it writes, by path. Each leaf that is `given` has a first axis of rows, or is one
        number. The car may be the content of a JSON file."""
        parameters, world, columns = _in_row(_jobs(self.wheels)[name]), world or World(), []
        for p in parameters:
            values = jax.tree.leaves(given[p.name]) if p.name in given else [0] * len(p.leaves)
            for leaf, value in zip(p.leaves, values, strict=True):
                value = np.reshape(value, (rows, -1)) if np.ndim(value) else value
                columns.append(np.broadcast_to(value, (rows, leaf.count or 1)))
        if car is not None:
            text = car if isinstance(car, bytes) else json_text(plain_dials(car), "").encode()
            (self.folder / "car.json").write_bytes(text)
        settings = list(ENGINES).index(engine), *(getattr(world, key) for key in _SETTINGS)
        arguments = name, "" if car is None else "car.json", *map(str, (*settings, int(towed)))
        table = np.concatenate(columns, axis=1, dtype=float)
        found = _run([*self.command, *arguments], self.folder, table.tobytes())
        found, parts = np.frombuffer(found, float).reshape(rows, -1), {}
        for key, leaf in ((p.name, leaf) for p in parameters if p.written for leaf in p.leaves):
            path = f"{key}.{leaf.name.replace('[{}]', '')}"
            parts[path], found = np.split(found, [leaf.count or 1], axis=1)
        return parts


def dotnet() -> Path | None:
    found = shutil.which("dotnet")
    return Path(found).resolve() if found else None


def compile_csharp(folder: Path, *arguments: Any, standard: bool = True) -> None:
    """As C# 9, against netstandard2.1 or the runtime. Building a project takes far longer."""
    listed = _run([dotnet(), "--list-sdks"], folder).decode().splitlines()[-1]
    version, _, sdks = listed.partition(" [")
    sdks = Path(sdks.rstrip("]"))
    pack = "NETStandard.Library.Ref" if standard else "Microsoft.NETCore.App.Ref"
    references = sorted(sdks.parent.glob(f"packs/{pack}/*/ref/*"))[-1].glob("*.dll")
    flags = ["-nologo", "-nostdlib", "-langversion:9", "-warn:9999", "-warnaserror", "-optimize"]
    compiler = sdks / version / "Roslyn" / "bincore" / "csc.dll"
    _run([dotnet(), compiler, *flags, *(f"-r:{path}" for path in references), *arguments], folder)


def _run(command: list[Any], folder: Path, given: bytes = b"") -> bytes:
    done = subprocess.run(
        command, cwd=folder, input=given, capture_output=True, env=os.environ | _DOTNET
    )
    if done.returncode:
        raise Refused((done.stderr or done.stdout).decode(errors="replace"))
    return done.stdout
