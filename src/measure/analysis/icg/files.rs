//! `results.json` and `summary.txt`, in the shape of ICG-MAS, so that its scripts can read them.

use serde_json::{Map, Value as Json, json};

use super::correlation::{GapCorrelations, GapTasks};
use super::setting::{
    ComparedTask, DELTA, DELTA_MAJORITY, FIGURES, GapSetting, average, deviation_warning,
};
use super::trend;
use super::trend::PooledSettings;
use crate::language::value::Value;
use crate::stats::Correlation;

const FORMAT_VERSION: u32 = 1;

pub fn write(settings: &[GapSetting], is_simulated: bool) -> Vec<(String, String)> {
    let mut named = Map::new();
    for setting in settings {
        named.insert(setting.name.clone(), setting_json(setting));
    }
    let mut results =
        json!({ "format_version": FORMAT_VERSION, "simulated": is_simulated, "settings": named });
    if settings.len() > 1 {
        for (key, filter) in [
            ("cross_setting_correlation", GapTasks::All),
            ("cross_setting_correlation_filtered", GapTasks::NotSelfSufficient),
        ] {
            let pooled = settings.iter().flat_map(|setting| &setting.tasks);
            // Tasks repeat across settings, so a p-value would be wrong.
            results[key] = correlations_json(&GapCorrelations::new(pooled, DELTA, filter), false);
        }
    }

    let mut blocks: Vec<_> = settings.iter().map(setting_summary).collect();
    blocks.extend(trend::all(settings).iter().map(pooled_summary));
    if let Some(warning) = deviation_warning(settings) {
        blocks.push(format!("{warning}\n"));
    }
    if is_simulated {
        blocks.push("These results are simulated.\n".to_owned());
    }
    vec![
        ("results.json".into(), format!("{results:#}\n")),
        ("summary.txt".into(), blocks.join("\n")),
    ]
}

fn setting_json(setting: &GapSetting) -> Json {
    let mut strata = Map::new();
    for (icg, tasks) in setting.strata() {
        let mut figures = json!({ "n": tasks.len() });
        for (name, figure) in FIGURES {
            figures[name] = average(&tasks, figure).into();
        }
        strata.insert(icg.to_string(), figures);
    }
    let correlate = |delta, filter| {
        correlations_json(&GapCorrelations::new(&setting.tasks, delta, filter), true)
    };
    json!({
        "aggregated": strata,
        "correlation": correlate(DELTA, GapTasks::All),
        "correlation_mv": correlate(DELTA_MAJORITY, GapTasks::All),
        "filtered_correlation": correlate(DELTA, GapTasks::NotSelfSufficient),
        "filtered_correlation_mv": correlate(DELTA_MAJORITY, GapTasks::NotSelfSufficient),
        "n_self_sufficient": setting.tasks.iter().filter(|task| task.is_self_sufficient()).count(),
        "n_left_out": setting.left_out,
        "instance_results": setting.tasks.iter().map(task_json).collect::<Vec<_>>(),
    })
}

fn correlations_json(correlations: &GapCorrelations, has_p: bool) -> Json {
    let mut fields = json!({ "n": correlations.task_count });
    for (name, correlation) in
        [("pearson", correlations.pearson), ("spearman", correlations.spearman)]
    {
        fields[name] = correlation.map(|correlation| correlation.r).into();
        if has_p {
            fields[format!("{name}_p")] = correlation.and_then(|correlation| correlation.p).into();
        }
    }
    fields
}

fn task_json(compared: &ComparedTask) -> Json {
    let ComparedTask { row, isolated, centralized, .. } = compared;
    let answers = isolated.get("answers").as_slice();
    let scores = isolated.get("scores").as_slice();
    let best = scores.iter().position(|score| score.as_number() == Some(compared.best));
    let titles = |shard: &Vec<usize>| shard.iter().map(|unit| row.task.unit(*unit).0).collect();
    json!({
        "id": row.task.id,
        "dataset": row.task.dataset,
        "icg": isolated.icg,
        "f1_a": compared.best,
        "f1_a_mv": compared.majority,
        "f1_b": compared.central,
        "pred_a": best.and_then(|index| answers.get(index)).map(Value::to_json),
        "majority_vote_pred": isolated.get("majority_answer").to_json(),
        "pred_b": centralized.get("answer").to_json(),
        "agent_answers": isolated.get("answers").to_json(),
        // A task with a failed call is left out, so none that is listed has an error.
        "agent_errors": vec![Json::Null; answers.len()],
        "agent_f1s": scores.iter().map(Value::as_number).collect::<Vec<_>>(),
        "agent_shards": isolated.shards.iter().map(titles).collect::<Vec<Vec<_>>>(),
        "num_agents": isolated.shards.len(),
        "error_b": null,
    })
}

fn setting_summary(setting: &GapSetting) -> String {
    let mut text = format!("Setting: {}\n", setting.name.to_uppercase());
    text += "ICG  |  N  | F1_A  | F1_B  | Delta\n";
    for (icg, tasks) in setting.strata() {
        let [best, central, delta, ..] = FIGURES.map(|(_, figure)| average(&tasks, figure));
        text += &format!("{icg:3}  | {:3} | {best:.3} | {central:.3} | {delta:.3}\n", tasks.len());
    }
    text.push('\n');
    for (title, filter) in [
        ("Correlation(ICG, Delta):", GapTasks::All),
        ("Filtered correlation:", GapTasks::NotSelfSufficient),
    ] {
        let correlations = GapCorrelations::new(&setting.tasks, DELTA, filter);
        let pearson = format_correlation(correlations.pearson);
        let spearman = format_correlation(correlations.spearman);
        text += &format!("{title:25} Pearson={pearson}, Spearman={spearman}\n");
    }
    if setting.left_out > 0 {
        text +=
            &format!("Left out (failed, or no right or private answer): {}\n", setting.left_out);
    }
    text
}

fn pooled_summary(trend: &PooledSettings) -> String {
    let mut text = format!("Across settings: {}\n", trend.name);
    for (title, filter) in [
        ("Cross-setting correlation:", GapTasks::All),
        ("Filtered correlation:", GapTasks::NotSelfSufficient),
    ] {
        let correlations = trend.correlations(filter);
        let pearson = format_correlation(correlations.pearson);
        let spearman = format_correlation(correlations.spearman);
        text += &format!("{title:26} Pearson={pearson}, Spearman={spearman}\n");
    }
    text
}

fn format_correlation(correlation: Option<Correlation>) -> String {
    match correlation {
        None => "n/a".into(),
        Some(Correlation { r, p: None }) => format!("{r:.2}"),
        Some(Correlation { r, p: Some(..0.0005) }) => format!("{r:.2} (p<0.001)"),
        Some(Correlation { r, p: Some(p) }) => format!("{r:.2} (p={p:.3})"),
    }
}
