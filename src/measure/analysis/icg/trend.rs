//! Settings pooled, for sweeps in which the gap varies between settings rather than within them.

use super::setting::{Correlations, DELTA, GapSetting};

pub struct Trend<'a> {
    pub name: String,
    pub settings: Vec<&'a GapSetting<'a>>,
}

/// The settings that differ only in numbers and seeds, in the order of the sweep.
pub fn families<'a>(settings: &'a [GapSetting<'a>]) -> Vec<Trend<'a>> {
    let mut families = Vec::<Trend>::new();
    for setting in settings {
        let name = Some(setting.family()).filter(|it| !it.is_empty()).unwrap_or(ALL.into());
        match families.iter_mut().find(|known| known.name == name) {
            Some(known) => known.settings.push(setting),
            None => families.push(Trend { name, settings: vec![setting] }),
        }
    }
    families
}

const ALL: &str = "all settings";

/// Each family, if there are several, and then all settings; but none that pools only one.
pub fn all<'a>(settings: &'a [GapSetting<'a>]) -> Vec<Trend<'a>> {
    let mut trends = families(settings);
    trends.retain(|family| family.settings.len() < settings.len());
    trends.push(Trend { name: ALL.into(), settings: settings.iter().collect() });
    trends.retain(|trend| trend.settings.len() > 1);
    trends
}

impl Trend<'_> {
    /// Tasks repeat across settings, so their p-values would be wrong.
    pub fn correlations(&self, is_filtered: bool) -> Correlations {
        Correlations::new(self.settings.iter().flat_map(|it| &it.tasks), DELTA, is_filtered)
    }
}
