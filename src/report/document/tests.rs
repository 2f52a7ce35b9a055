use std::collections::{BTreeMap, BTreeSet};

use super::drawing::{Ink, Primitive};
use super::font::Font;
use super::{DescribedMethod, Document, Methods};
use crate::record::{
    Block, Browser, Estimate, LabelledEstimate, LabelledPoint, Plot, PlotKind, Point, Section,
    Series, Table, TableCell,
};
use crate::stats::Key;

const HOSTILE: &str = "=1+1 </script><img src=x> \\input{x} | [a](http://b) \u{1b}[2J 漢字 🙂";

fn plot(name: &str, kind: PlotKind) -> Block {
    let axes = ["tokens per task", "accuracy"];
    Block::Plot(Plot::new(name, &format!("A plot of {name}"), axes, kind))
}

fn table(name: &str, columns: &[&str], rows: Vec<Vec<TableCell>>) -> Table {
    let columns = columns.iter().map(|title| title.to_string()).collect();
    Table {
        name: name.into(),
        caption: format!("All about {name}."),
        columns,
        rows,
        ..Table::default()
    }
}

/// Every kind of block, with a row or series for each name and figures from `figure`.
fn report(names: &[String], mut figure: impl FnMut() -> f64) -> Document {
    let mut estimate = || {
        let value = figure();
        Estimate::new(value, value - 0.03, value + 0.03)
    };
    let columns = [
        "method",
        "accuracy",
        "macro_accuracy",
        "brier",
        "ece",
        "agreement",
        "switch_rate",
        "pci",
        "wcr",
    ];
    let mut row = |name: &String| {
        let figures = columns[1..].iter().map(|_| TableCell::Estimate(estimate()));
        [TableCell::Text(name.clone())].into_iter().chain(figures).collect::<Vec<_>>()
    };
    let leaderboard = table("leaderboard", &columns, names.iter().map(&mut row).collect());
    let pairs =
        names.iter().flat_map(|first| names.iter().take(4).map(move |second| (first, second)));
    let pairs = pairs.map(|(first, second)| {
        vec![
            TableCell::Text(first.clone()),
            TableCell::Text(second.clone()),
            TableCell::Integer(720),
            TableCell::PValue(estimate().value / 9.0),
        ]
    });
    let pairs = table("pairs", &["a", "b", "n", "p"], pairs.collect());
    let rows = names
        .iter()
        .map(|name| LabelledEstimate { label: name.clone(), estimate: estimate() })
        .collect();
    let points = names.iter().enumerate().map(|(index, name)| LabelledPoint {
        label: name.clone(),
        x: 300.0 * (1 + index * index / 4) as f64,
        y: estimate(),
    });
    let points = points.collect();
    let series = names.iter().map(|name| {
        let points = (0..4).map(|round| Point { x: f64::from(round) / 4.0, y: estimate() });
        Series { label: name.clone(), points: points.collect() }
    });
    let series: Vec<_> = series.collect();
    let values = (0..names.len())
        .map(|row| {
            (0..names.len()).map(|column| (row != column).then(|| estimate().value - 0.6)).collect()
        })
        .collect();
    let browser = Browser {
        transcripts: serde_json::json!(names).to_string().into(),
        excerpt: pairs.clone(),
    };
    let method = |name: &String| DescribedMethod { name: name.clone(), label: None };
    let section = |title: &str, blocks| Section { title: title.into(), blocks };
    let lines = |series, diagonal| PlotKind::Lines { series, categories: Vec::new(), diagonal };
    Document {
        title: "A study".into(),
        subtitle: names.first().cloned().unwrap_or_default(),
        notices: vec!["The agents are simulated.".into()],
        is_simulated: false,
        sequential_tables: None,
        cells: Vec::new(),
        summary: vec![("Found".into(), names.to_vec())],
        methods: Methods(names.iter().map(method).collect()),
        sections: vec![
            section(
                "Leaderboard",
                vec![
                    plot("ranks", PlotKind::Intervals { rows, reference: Some(0.5) }),
                    Block::Table(leaderboard),
                ],
            ),
            section(
                "Plots",
                vec![
                    plot("cost", PlotKind::Scatter { points }),
                    plot("rounds", lines(series.clone(), false)),
                    plot("reliability", lines(series.into_iter().take(3).collect(), true)),
                    plot(
                        "exposure",
                        PlotKind::HeatMap { rows: names.to_vec(), columns: names.to_vec(), values },
                    ),
                ],
            ),
            section("Pairs", vec![Block::Paragraph(names.join(", ")), Block::Table(pairs)]),
            section(
                "Failures",
                vec![Block::Browser(browser), Block::List(names.iter().take(3).cloned().collect())],
            ),
        ],
    }
}

fn study() -> Document {
    let stems = ["vote", "standard_multi_agent_debate", "dar_style_diversity_aware_retention"];
    let names: Vec<_> = (0..18).map(|index| format!("{}_{index}", stems[index % 3])).collect();
    let mut draws = Key::new("study").draws();
    report(&names, || 0.5 + draws.uniform() / 4.0)
}

fn texts(document: &Document) -> BTreeMap<String, String> {
    let files = document.files().unwrap().into_iter();
    files.map(|(path, bytes)| (path, String::from_utf8_lossy(&bytes).into_owned())).collect()
}

/// Without the script and the attached files.
fn content(page: &str) -> String {
    regex::Regex::new(r#"base64,[^"]*|(?s)<script type="module">.*"#)
        .unwrap()
        .replace_all(page, "")
        .into()
}

fn plots(document: &Document) -> impl Iterator<Item = &Plot> {
    let blocks = document.sections.iter().flat_map(|section| &section.blocks);
    blocks.filter_map(|block| if let Block::Plot(plot) = block { Some(plot) } else { None })
}

#[test]
fn a_narrow_plot_keeps_its_text_inside_and_names_every_method_whole() {
    let document = study();
    for plot in plots(&document) {
        let drawing = plot.narrow(&document.methods);
        let mut texts = Vec::new();
        for shape in &drawing.shapes {
            let Primitive::Text { at, text, style, degrees: 0.0 } = shape else { continue };
            let width = style.font.width(text);
            let left = at.0 - width * style.anchor as usize as f64 / 2.0;
            assert!(left >= 0.0 && left + width <= drawing.width, "{text} in {}", plot.name);
            assert!(at.1 <= drawing.height && style.font.size >= 11.0 && *text != plot.title);
            texts.push(text);
        }
        let names_all = document.methods.0.iter().all(|method| texts.contains(&&method.name));
        assert!(names_all || ["reliability", "exposure"].contains(&&*plot.name), "{}", plot.name);
    }
}

#[test]
fn lines_that_coincide_each_show() {
    let flat = |label: &str| Series {
        label: label.into(),
        points: (0..12).map(|step| Point { x: f64::from(step), y: 1.0.into() }).collect(),
    };
    let series = vec![flat("a"), flat("b"), flat("c")];
    let kind = PlotKind::Lines { series, categories: Vec::new(), diagonal: false };
    let drawing = Plot::new("", "", ["", ""], kind).wide(&Methods::default());
    let on_top = |x: f64| {
        drawing.shapes.iter().rev().find_map(|shape| match shape {
            Primitive::Line { points, ink: Ink::Rgb(colour), .. } if points[0].1 < 300.0 => {
                (points[0].0..points[1].0).contains(&x).then_some(*colour)
            }
            _ => None,
        })
    };
    let seen: BTreeSet<_> = (300..330).filter_map(|position| on_top(position.into())).collect();
    assert_eq!(seen.len(), 3);
}

#[test]
fn a_stored_document_renders_the_same_bytes() {
    let stored: Document = serde_json::from_str(&serde_json::to_string(&study()).unwrap()).unwrap();
    let files = study().files().unwrap();
    assert_eq!(files.len(), 3 + 2 * 2 + 2 * 5);
    assert!(files == stored.files().unwrap());
}

#[test]
fn notices_reach_every_format_that_can_hold_one() {
    for (path, text) in texts(&report(&["vote".into()], || 0.5)) {
        let can_be_read = !path.ends_with(".csv") && !path.ends_with(".pdf");
        assert!(!can_be_read || text.contains("The agents are simulated."), "{path}");
    }
}

#[test]
fn a_plots_pdf_names_its_cell_since_it_has_no_title() {
    let pdf_in = |cell: &str| {
        let mut document = report(&["vote".into()], || 0.5);
        let Block::Plot(plot) = &mut document.sections[0].blocks[0] else { panic!("no plot") };
        plot.cell = cell.into();
        texts(&document).remove("plots/ranks.pdf").unwrap()
    };
    assert!(pdf_in("rounds=1") != pdf_in("rounds=2"));
}

#[test]
fn hostile_text_stays_text() {
    let files = texts(&report(&[HOSTILE.into()], || 0.5));
    for path in ["report.html", "report.md", "plots/cost.svg", "plots/exposure.svg"] {
        assert!(!files[path].contains("<img") && !files[path].contains('\u{1b}'), "{path}");
    }
    assert_eq!(files["report.html"].matches("</script>").count(), 2);
    assert!(files["report.md"].contains(r"\| \[a\](http\://b)"));
    assert!(files["tables/pairs.tex"].contains(r"\textbackslash{}input\{x\}"));
    assert!(files["tables/pairs.csv"].contains("\n'=1+1"));
    assert!(files["report.pdf"].starts_with("%PDF"));
}

#[test]
fn odd_figures_and_empty_data_still_render() {
    let names = ["".into(), "x".repeat(2000)];
    for figure in [f64::NAN, f64::INFINITY, f64::MAX, f64::MIN, f64::MIN_POSITIVE, 0.0] {
        let stored = serde_json::to_string(&report(&names, || figure)).unwrap();
        for (path, text) in texts(&serde_json::from_str(&stored).unwrap()) {
            assert!(
                path.ends_with(".pdf") || !content(&text).contains("NaN"),
                "{path} with {figure}"
            );
        }
    }
    assert_eq!(texts(&report(&[], || 0.5)).len(), 17);
    assert_eq!(texts(&Document::default()).len(), 3);
}

#[test]
fn names_become_distinct_paths_inside_the_directory() {
    let blocks = ["../../Up", "up", ""].map(|name| Block::Table(table(name, &["a"], Vec::new())));
    let sections = vec![Section { title: String::new(), blocks: blocks.into() }];
    let files = texts(&Document { sections, ..Document::default() });
    let paths: Vec<_> = files.keys().filter(|path| path.ends_with(".csv")).collect();
    assert_eq!(paths, ["tables/unnamed.csv", "tables/up.csv", "tables/up_2.csv"]);
}

#[test]
fn csv_keeps_full_precision_and_the_terminal_rounds() {
    let third = TableCell::Estimate(Estimate::new(1.0 / 3.0, -0.0001, 0.5));
    let rows = vec![
        vec![TableCell::Text("a,\u{7}b".into()), third, TableCell::PValue(1e-9)],
        vec![TableCell::Text("-5".into())],
    ];
    let table = table("t", &["method", "x", "p"], rows);
    let csv = "method,x,x_low,x_high,p\n\"a,\u{7}b\",0.3333333333333333,-0.0001,0.5,1e-9\n-5,,,,\n";
    assert_eq!(table.csv(), csv);
    let terminal = table.terminal();
    assert_eq!(terminal.lines().nth(2), Some("a,b     0.333 [0.000, 0.500]  <0.001"));
}

#[test]
fn wrapped_text_fits_and_loses_nothing() {
    let font = Font::regular(10.0);
    let text = "ä long_snake_case_name and 漢字漢字漢字漢字漢字 after it";
    let lines = font.wrap(text, 50.0);
    assert!(font.widest(&lines) <= 50.1);
    assert_eq!(lines.concat().replace(' ', ""), text.replace(' ', ""));
    assert!(font.width(&font.fit(text, 50.0)) <= 50.1);
}
