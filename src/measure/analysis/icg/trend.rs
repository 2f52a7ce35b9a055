//! Settings pooled, for sweeps in which the gap varies between settings rather than within them.

use super::correlation::{GapCorrelations, GapTasks};
use super::setting::{DELTA, GapSetting};

pub struct PooledSettings<'a> {
    pub name: String,
    pub settings: Vec<&'a GapSetting<'a>>,
}

/// The settings that differ only in numbers and seeds, in the order of the sweep.
pub fn families<'a>(settings: &'a [GapSetting<'a>]) -> Vec<PooledSettings<'a>> {
    let mut families = Vec::<PooledSettings>::new();
    for setting in settings {
        let mut name = setting.family();
        if name.is_empty() {
            name = ALL.into();
        }
        match families.iter_mut().find(|known| known.name == name) {
            Some(known) => known.settings.push(setting),
            None => families.push(PooledSettings { name, settings: vec![setting] }),
        }
    }
    families
}

const ALL: &str = "all settings";

/// Each family, if there are several, and then all settings; but none that pools only one.
pub fn all<'a>(settings: &'a [GapSetting<'a>]) -> Vec<PooledSettings<'a>> {
    let mut trends = families(settings);
    trends.retain(|family| family.settings.len() < settings.len());
    trends.push(PooledSettings { name: ALL.into(), settings: settings.iter().collect() });
    trends.retain(|trend| trend.settings.len() > 1);
    trends
}

impl<'a> PooledSettings<'a> {
    pub fn of_one(setting: &'a GapSetting<'a>) -> Self {
        Self { name: setting.name.clone(), settings: vec![setting] }
    }

    /// Tasks repeat across settings, so their p-values would be wrong.
    pub fn correlations(&self, filter: GapTasks) -> GapCorrelations {
        let tasks = self.settings.iter().flat_map(|setting| &setting.tasks);
        GapCorrelations::new(tasks, DELTA, filter).without_p_values()
    }
}
