//! Draws evidence kept against ratio.

use anyhow::Result;
use plotters::prelude::*;

use crate::Report;

const COLOURS: [RGBColor; 3] =
    [RGBColor(0, 114, 178), RGBColor(230, 159, 0), RGBColor(130, 130, 130)];
const FONT: (&str, u32) = ("sans-serif", 19);

/// An SVG of each method's mean over the suites.
pub fn plot(report: &Report) -> Result<String> {
    let mut svg = String::new();
    let area = SVGBackend::with_string(&mut svg, (720, 420)).into_drawing_area();
    area.fill(&WHITE)?;
    let mut order: Vec<usize> = (0..report.ratios.len()).collect();
    order.sort_by(|&a, &b| report.ratios[a].total_cmp(&report.ratios[b]));
    let (least, most) = report
        .ratios
        .iter()
        .fold((f64::MAX, 1.0_f64), |(least, most), &ratio| (least.min(ratio), most.max(ratio)));
    let ratios = (least / 1.1..most * 1.1).log_scale().with_key_points(report.ratios.clone());
    let mut chart = ChartBuilder::on(&area)
        .margin(16)
        .x_label_area_size(48)
        .y_label_area_size(68)
        .build_cartesian_2d(ratios, 0.0..100.0)?;
    chart
        .configure_mesh()
        .x_desc("Times smaller, markers included")
        .y_desc("Questions whose evidence survives")
        .x_label_formatter(&|ratio| format!("{ratio}x"))
        .y_label_formatter(&|percent| format!("{percent:.0}%"))
        .y_labels(6)
        .label_style(FONT)
        .bold_line_style(BLACK.mix(0.1))
        .light_line_style(TRANSPARENT)
        .draw()?;
    for ((method, kept), colour) in report.mean.kept.iter().zip(COLOURS) {
        let (points, style) = (
            order.iter().map(|&at| (report.ratios[at], kept[at])),
            colour.filled().stroke_width(3),
        );
        chart
            .draw_series(LineSeries::new(points, style).point_size(4))?
            .label(method.label())
            .legend(move |(x, y)| PathElement::new([(x, y), (x + 20, y)], style));
    }
    chart
        .configure_series_labels()
        .position(SeriesLabelPosition::LowerLeft)
        .label_font(FONT)
        .background_style(WHITE.mix(0.8))
        .draw()?;
    area.present()?;
    drop((chart, area));
    Ok(svg)
}
