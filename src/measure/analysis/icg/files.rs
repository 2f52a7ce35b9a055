//! `results.json` and `summary.txt`, in the shape of ICG-MAS, so that its scripts can read them.

use serde_json::{Map, Value as Json, json};

use super::setting::{
    Compared, Correlations, DELTA, DELTA_MAJORITY, FIGURES, GapSetting, average, caution,
};
use super::trend;
use super::trend::Trend;
use crate::language::value::Value;
use crate::stats::Correlation;

const FORMAT_VERSION: u32 = 1;

pub fn write(settings: &[GapSetting], is_simulated: bool) -> Vec<(String, String)> {
    let named: Map<_, _> = settings.iter().map(|it| (it.name.clone(), setting(it))).collect();
    let mut results =
        json!({ "format_version": FORMAT_VERSION, "simulated": is_simulated, "settings": named });
    if settings.len() > 1 {
        for (key, is_filtered) in
            [("cross_setting_correlation", false), ("cross_setting_correlation_filtered", true)]
        {
            let pooled = settings.iter().flat_map(|setting| &setting.tasks);
            // Tasks repeat across settings, so a p-value would be wrong.
            results[key] = correlations(&Correlations::new(pooled, DELTA, is_filtered), false);
        }
    }
    let notice = is_simulated.then(|| "These results are simulated.\n".to_owned());
    let blocks: Vec<_> = {
        let caution = caution(settings).map(|text| format!("{text}\n"));
        let trends = trend::all(settings);
        let summaries = settings.iter().map(summary).chain(trends.iter().map(pooled));
        summaries.chain(caution).chain(notice).collect()
    };
    vec![
        ("results.json".into(), format!("{results:#}\n")),
        ("summary.txt".into(), blocks.join("\n")),
    ]
}

fn setting(setting: &GapSetting) -> Json {
    let stratum = |(icg, tasks): (usize, Vec<&Compared>)| {
        let mut figures = json!({ "n": tasks.len() });
        FIGURES.iter().for_each(|(name, figure)| figures[name] = average(&tasks, *figure).into());
        (icg.to_string(), figures)
    };
    let over = |delta, is_filtered| {
        correlations(&Correlations::new(&setting.tasks, delta, is_filtered), true)
    };
    json!({
        "aggregated": setting.strata().into_iter().map(stratum).collect::<Map<_, _>>(),
        "correlation": over(DELTA, false),
        "correlation_mv": over(DELTA_MAJORITY, false),
        "filtered_correlation": over(DELTA, true),
        "filtered_correlation_mv": over(DELTA_MAJORITY, true),
        "n_self_sufficient": setting.tasks.iter().filter(|it| it.is_self_sufficient()).count(),
        "n_left_out": setting.left_out,
        "instance_results": setting.tasks.iter().map(instance).collect::<Vec<_>>(),
    })
}

fn correlations(Correlations { n, pearson, spearman }: &Correlations, has_p: bool) -> Json {
    let mut fields = json!({ "n": n });
    for (name, found) in [("pearson", pearson), ("spearman", spearman)] {
        fields[name] = found.map(|it| it.r).into();
        if has_p {
            fields[format!("{name}_p")] = found.and_then(|it| it.p).into();
        }
    }
    fields
}

fn instance(compared: &Compared) -> Json {
    let Compared { row, isolated, centralized, .. } = compared;
    let (answers, scores) = (isolated.get("answers").as_slice(), isolated.get("scores").as_slice());
    let best = scores.iter().position(|score| score.as_number() == Some(compared.best));
    let titles = |shard: &Vec<usize>| shard.iter().map(|unit| row.task.unit(*unit).0).collect();
    json!({
        "id": row.task.id,
        "dataset": row.task.dataset,
        "icg": isolated.icg,
        "f1_a": compared.best,
        "f1_a_mv": compared.majority,
        "f1_b": compared.central,
        "pred_a": best.and_then(|at| answers.get(at)).map(Value::to_json),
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

fn summary(setting: &GapSetting) -> String {
    let mut text = format!("Setting: {}\n", setting.name.to_uppercase());
    text += "ICG  |  N  | F1_A  | F1_B  | Delta\n";
    for (icg, tasks) in setting.strata() {
        let [best, central, delta, ..] = FIGURES.map(|(_, figure)| average(&tasks, figure));
        text += &format!("{icg:3}  | {:3} | {best:.3} | {central:.3} | {delta:.3}\n", tasks.len());
    }
    text.push('\n');
    for (title, is_filtered) in
        [("Correlation(ICG, Delta):", false), ("Filtered correlation:", true)]
    {
        let found = Correlations::new(&setting.tasks, DELTA, is_filtered);
        let (pearson, spearman) = (brief(found.pearson), brief(found.spearman));
        text += &format!("{title:25} Pearson={pearson}, Spearman={spearman}\n");
    }
    if setting.left_out > 0 {
        text +=
            &format!("Left out (failed, or no right or private answer): {}\n", setting.left_out);
    }
    text
}

fn pooled(trend: &Trend) -> String {
    let mut text = format!("Across settings: {}\n", trend.name);
    for (title, is_filtered) in
        [("Cross-setting correlation:", false), ("Filtered correlation:", true)]
    {
        let Correlations { pearson, spearman, .. } = trend.correlations(is_filtered);
        let [pearson, spearman] =
            [pearson, spearman].map(|found| brief(found.map(|it| Correlation { p: None, ..it })));
        text += &format!("{title:26} Pearson={pearson}, Spearman={spearman}\n");
    }
    text
}

fn brief(correlation: Option<Correlation>) -> String {
    match correlation {
        None => "n/a".into(),
        Some(Correlation { r, p: None }) => format!("{r:.2}"),
        Some(Correlation { r, p: Some(..0.0005) }) => format!("{r:.2} (p<0.001)"),
        Some(Correlation { r, p: Some(p) }) => format!("{r:.2} (p={p:.3})"),
    }
}
