//! Indexes a long list of texts or agents that is searched repeatedly, so that a search takes one step.

use std::cell::RefCell;
use std::collections::HashMap;
use std::sync::Arc;

use crate::language::value::Value;

/// Up to here, going through the list is quicker than hashing.
const SHORT: usize = 16;
/// Enough for a loop that searches a few lists in turn.
const LISTS_KEPT: usize = 4;

#[derive(Default)]
pub struct ListIndexCache(RefCell<Vec<CachedList>>);

struct CachedList {
    /// Held, so that no other list can take its address.
    list: Arc<[Value]>,
    /// Made at the second search, since most lists get only one.
    positions: Option<PositionIndex>,
}

enum PositionIndex {
    Texts(HashMap<Arc<str>, usize>),
    Agents(HashMap<Arc<str>, usize>),
    /// Its elements can equal values of another type, as `"1"` does `1`.
    Mixed,
}

pub struct SearchResult {
    pub position: Option<usize>,
    /// How many steps the search counts for.
    pub steps: usize,
}

impl ListIndexCache {
    /// The first element that equals `wanted`.
    pub fn find(&self, list: &Arc<[Value]>, wanted: &Value) -> SearchResult {
        let linear_search = || SearchResult {
            position: list.iter().position(|item| item == wanted),
            steps: list.len(),
        };
        if list.len() <= SHORT {
            return linear_search();
        }
        let mut recent = self.0.borrow_mut();
        let Some(known) = recent.iter_mut().find(|known| Arc::ptr_eq(&known.list, list)) else {
            recent.truncate(LISTS_KEPT - 1);
            recent.insert(0, CachedList { list: list.clone(), positions: None });
            return linear_search();
        };
        let position =
            match (&*known.positions.get_or_insert_with(|| PositionIndex::of(list)), wanted) {
                (PositionIndex::Texts(positions), Value::Text(text)) => positions.get(text),
                (PositionIndex::Agents(positions), Value::Agent(agent)) => {
                    positions.get(&agent.name)
                }
                _ => return linear_search(),
            };
        SearchResult { position: position.copied(), steps: 1 }
    }
}

impl PositionIndex {
    fn of(list: &[Value]) -> Self {
        let index_by = |name: fn(&Value) -> Option<&Arc<str>>| {
            // Backwards, so that the first of equal elements stays.
            let positions = list.iter().enumerate().rev();
            positions
                .map(|(position, item)| Some((name(item)?.clone(), position)))
                .collect::<Option<_>>()
        };
        let texts = index_by(|item| if let Value::Text(text) = item { Some(text) } else { None });
        let agents = || index_by(|item| Some(&item.as_agent()?.name));
        texts.map(Self::Texts).or_else(|| agents().map(Self::Agents)).unwrap_or(Self::Mixed)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_repeated_search_takes_one_step_and_finds_the_same() {
        let texts: Arc<[Value]> = (0..100).map(|number| (number % 40).to_string().into()).collect();
        let list_indexes = ListIndexCache::default();
        assert_eq!(list_indexes.find(&texts, &"7".into()).steps, 100);
        for (wanted, position) in [("7", Some(7)), ("39", Some(39)), ("40", None)] {
            let found = list_indexes.find(&texts, &wanted.into());
            assert_eq!((found.position, found.steps), (position, 1));
        }
        assert_eq!(list_indexes.find(&texts, &7.0.into()).position, Some(7));
    }
}
