"""The list of commands. Each imports the library late, so that `--help` is instant."""

from cyclopts import App, Parameter

from diffcar.cli.commands import (
    bands,
    battery,
    dials,
    diff,
    doctor,
    drive,
    export,
    fit,
    identify,
    new,
    replay,
    run,
    sensitivity,
    sweep,
)

app = App(
    name="diffcar",
    help="A differentiable vehicle model: state how the car should drive, and get the dials.",
    default_parameter=Parameter(negative=(), show_default=False, json_list=False),
    result_action="return_value",
    # Or Ctrl-C would take a normal exit, past `main`, and wait for the work under way.
    suppress_keyboard_interrupt=False,
)
app.command(fit.fit)
app.command(new.new)
app.command(battery.battery)
app.command(sensitivity.sensitivity)
app.command(doctor.doctor)
app.command(diff.diff)
app.command(sweep.sweep)
app.command(identify.identify)
app.command(run.run)
app.command(drive.drive)
app.command(replay.replay)
app.command(export.export)
app.command(dials.dials)
app.command(App(name="bands", help="Work on a bands file.")).command(bands.revise)
