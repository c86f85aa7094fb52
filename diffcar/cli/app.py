"""The list of commands. Each imports the library late, so that `--help` is instant."""

from cyclopts import App, Parameter

from diffcar.cli.commands import cars, driving, lap, measuring, playtest, sweep, tuning

app = App(
    name="diffcar",
    help="A differentiable vehicle model: state how the car should drive, and get the dials.",
    default_parameter=Parameter(negative=(), show_default=False, json_list=False),
    result_action="return_value",
    # Or Ctrl-C would take a normal exit, past `main`, and wait for the work under way.
    suppress_keyboard_interrupt=False,
)
app.command(tuning.fit)
app.command(cars.new)
app.command(measuring.battery)
app.command(measuring.sensitivity)
app.command(measuring.doctor)
app.command(playtest.playtest)
app.command(measuring.diff)
app.command(sweep.sweep)
app.command(cars.identify)
app.command(lap.lap)
app.command(driving.run)
app.command(driving.drive)
app.command(driving.replay)
app.command(cars.export)
app.command(cars.dials)
app.command(App(name="bands", help="Work on a bands file.")).command(tuning.revise)
