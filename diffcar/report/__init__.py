"""The HTML report on a car, a fit or a comparison."""

from diffcar.report.write import check_report, report_page, write_report
