//! Charts as inline SVG, drawn by plotters.

mod axis;
mod bars;
mod lines;
mod waterfall;

pub use axis::Axis;
pub use bars::{Bar, Bars};
pub use lines::{Lines, Series, Stroke};
use maud::{Markup, PreEscaped, html};
use plotters::chart::ChartContext;
use plotters::coord::Shift;
use plotters::prelude::*;
use plotters::style::text_anchor::{HPos, Pos, VPos};
use unicode_width::UnicodeWidthStr;
pub use waterfall::{Lane, Waterfall};

use crate::text::plain;

pub type Colour = RGBColor;

// Okabe and Ito's colours, which stay apart for readers who are colour-blind.
pub const BLUE: Colour = RGBColor(0, 114, 178);
pub const ORANGE: Colour = RGBColor(230, 159, 0);
pub const GREEN: Colour = RGBColor(0, 158, 115);
pub const PINK: Colour = RGBColor(204, 121, 167);
pub const SKY: Colour = RGBColor(86, 180, 233);
pub const INDIGO: Colour = RGBColor(51, 34, 136);
pub const RED: Colour = RGBColor(213, 94, 0);
pub const GREY: Colour = RGBColor(110, 118, 129);
pub const PALE: Colour = RGBColor(200, 206, 214);
const GRID: Colour = RGBColor(232, 235, 239);
const INK: Colour = RGBColor(31, 35, 40);

/// The width of a character of a chart's text, at the most, in pixels.
const CHARACTER: f64 = 6.9;

type Canvas<'a> = DrawingArea<SVGBackend<'a>, Shift>;
type Plot<'a, 'b> = ChartContext<'a, SVGBackend<'b>, Cartesian2d<Axis, Axis>>;
type Drawn<T = ()> = Result<T, DrawingAreaErrorKind<std::io::Error>>;

/// Something that can be drawn at any width.
pub trait Chart {
    fn height(&self) -> u32;
    fn draw(&self, canvas: &Canvas<'_>) -> Drawn;
    /// What each colour and line stands for.
    fn legend(&self) -> Vec<(String, Colour, Stroke)>;
}

/// How much of the page's width a figure takes.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Span {
    Half,
    Full,
}

/// A chart with its title and legend. It is drawn for each width of screen, since scaling one
/// drawing would make its text too small on a phone.
pub fn figure(id: &str, title: &str, caption: &str, span: Span, chart: &impl Chart) -> Markup {
    let widths = [("wide", 1080), ("medium", 520), ("narrow", 330)];
    html! {
        figure id=(id) .full[span == Span::Full] {
            h3 { (plain(title)) }
            ul.legend {
                @for (label, RGBColor(red, green, blue), stroke) in chart.legend() {
                    li {
                        i class=(stroke.class()) style=(format!("color:rgb({red},{green},{blue})")) {}
                        (plain(&label))
                    }
                }
            }
            @for (class, width) in &widths[usize::from(span == Span::Half)..] {
                div class=(class) role="img" aria-label=(plain(title)) { (PreEscaped(svg(chart, *width))) }
            }
            figcaption { (plain(caption)) }
        }
    }
}

/// plotters escapes the text in it.
fn svg(chart: &impl Chart, width: u32) -> String {
    let mut text = String::new();
    let canvas = SVGBackend::with_string(&mut text, (width, chart.height())).into_drawing_area();
    chart.draw(&canvas).and_then(|()| canvas.present()).expect("a string takes any drawing");
    drop(canvas);
    // HTML knows the namespace, and without it the file holds no address at all.
    text.replacen(" xmlns=\"http://www.w3.org/2000/svg\"", "", 1)
}

/// A grid on two axes. Without a title, the vertical one is not shown.
fn plot<'a, 'b>(canvas: &'a Canvas<'b>, x: &Axis, y: &Axis) -> Drawn<Plot<'a, 'b>> {
    let has_y = !y.title.is_empty();
    let mut plot = ChartBuilder::on(canvas)
        .margin_top(8)
        .margin_left(6)
        .margin_right(18)
        .x_label_area_size(40)
        .y_label_area_size(if has_y { 60 } else { 0 })
        .build_cartesian_2d(x.clone(), y.clone())?;
    let mut mesh = plot.configure_mesh();
    mesh.x_labels((canvas.dim_in_pixel().0 / 75) as usize)
        .y_labels(if has_y { 7 } else { 0 })
        .x_desc(&x.title)
        .y_desc(&y.title)
        .label_style(font(GREY))
        .axis_desc_style(font(GREY))
        .axis_style(PALE)
        .bold_line_style(GRID)
        .draw()?;
    Ok(plot)
}

fn font(colour: Colour) -> TextStyle<'static> {
    // plotters divides a size by 1.24, so this is 12 pixels.
    ("sans-serif", 14.88).into_font().color(&colour)
}

/// Writes `text` from `at`, to its left or its right, cut short if it needs more than `width` pixels.
fn write(canvas: &Canvas<'_>, text: &str, at: (i32, i32), side: HPos, width: i32) -> Drawn {
    let mut text = plain(text);
    let fits = (f64::from(width) / CHARACTER) as usize;
    if text.width() > fits {
        text = text.chars().take(fits).collect();
        while text.width() >= fits.max(1) {
            text.pop();
        }
        text.push('…');
    }
    canvas.draw_text(&text, &font(INK).pos(Pos::new(side, VPos::Center)), at)
}

fn pixels_of(text: &str) -> i32 {
    (text.width() as f64 * CHARACTER).ceil() as i32
}
