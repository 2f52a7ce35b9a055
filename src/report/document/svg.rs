//! A drawing as SVG, for a file of its own or inside the page.

use super::drawing::{Anchor, Drawing, Ink, Position, Primitive};
use super::text::xml;

pub fn picture(title: &str, drawing: &Drawing) -> String {
    let width = drawing.width.ceil();
    let height = drawing.height.ceil();
    let shapes: String = drawing.shapes.iter().map(element).collect();
    format!(
        "<svg xmlns=\"http://www.w3.org/2000/svg\" role=\"img\" width=\"{width}\" \
         height=\"{height}\" viewBox=\"0 0 {width} {height}\" stroke-linejoin=\"round\" \
         font-family=\"Helvetica, Arial, 'Liberation Sans', 'DejaVu Sans Condensed', sans-serif\">\n\
         <title>{}</title>\n<rect width=\"{width}\" height=\"{height}\" {}/>\n{shapes}</svg>\n",
        xml(title),
        paint("fill", Ink::Paper),
    )
}

fn element(shape: &Primitive) -> String {
    match shape {
        Primitive::Line { points, ink, width, is_dashed } => format!(
            "<polyline points=\"{}\" fill=\"none\" {} stroke-width=\"{width}\"{}/>\n",
            coordinates(points),
            paint("stroke", *ink),
            if *is_dashed { " stroke-dasharray=\"5 3\"" } else { "" },
        ),
        Primitive::Polygon { points, ink } => {
            format!("<polygon points=\"{}\" {}/>\n", coordinates(points), paint("fill", *ink))
        }
        Primitive::Disc { centre: (x, y), radius, ink } => {
            format!(
                "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"{radius}\" {}/>\n",
                paint("fill", *ink)
            )
        }
        Primitive::Text { at: (x, y), text, style, degrees } => {
            let mut attributes = paint("fill", style.ink);
            attributes.push_str(match style.anchor {
                Anchor::Start => "",
                Anchor::Middle => " text-anchor=\"middle\"",
                Anchor::End => " text-anchor=\"end\"",
            });
            if style.font.is_bold {
                attributes.push_str(" font-weight=\"bold\"");
            }
            if *degrees != 0.0 {
                attributes.push_str(&format!(" transform=\"rotate({degrees} {x:.1} {y:.1})\""));
            }
            let size = style.font.size;
            let text = xml(text);
            format!(
                "<text x=\"{x:.1}\" y=\"{y:.1}\" font-size=\"{size}\" {attributes}>{text}</text>\n"
            )
        }
    }
}

fn coordinates(points: &[Position]) -> String {
    points.iter().map(|(x, y)| format!("{x:.1},{y:.1}")).collect::<Vec<_>>().join(" ")
}

/// The class lets the page's style sheet recolour a named ink.
fn paint(property: &str, ink: Ink) -> String {
    let [red, green, blue] = ink.rgb();
    let colour = format!("{property}=\"#{red:02x}{green:02x}{blue:02x}\"");
    let name = match ink {
        Ink::Text => "text",
        Ink::Muted => "muted",
        Ink::Grid => "grid",
        Ink::Paper => "paper",
        Ink::Rgb(_) => return colour,
    };
    format!("{colour} class=\"{property}-{name}\"")
}
