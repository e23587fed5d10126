//! A page's query string: the filter, and which part of each long list to show.

use std::collections::BTreeMap;

use maud::{Html, html};
use spark_standalone_api::DeployMode;
use spark_standalone_diagnostics::JobView;

pub const FILTER: &str = "q";
const PAGE_SIZE: usize = 50;

pub struct Query {
    parameters: BTreeMap<String, String>,
    words: Vec<String>,
}

impl Query {
    pub fn parse(text: Option<String>) -> Self {
        let text = text.unwrap_or_default();
        // Each parameter is repeated in every link, and each word is tried on every job.
        let parameters: BTreeMap<_, _> = form_urlencoded::parse(text.as_bytes()).into_owned().take(8).collect();
        let words = parameters.get(FILTER).into_iter().flat_map(|filter| filter.split_whitespace().take(8));
        Self { words: words.map(str::to_lowercase).collect(), parameters }
    }

    pub fn filter(&self) -> &str {
        self.parameters.get(FILTER).map_or("", |filter| filter.trim())
    }

    /// Whether each word of the filter is part of one of the job's names or ids, or is its state or one of its nodes.
    pub fn matches_job(&self, job: &JobView) -> bool {
        self.words.iter().all(|word| {
            let driver_id = (job.deploy_mode == DeployMode::Cluster).then_some(&job.driver.id);
            let ids = driver_id.into_iter().chain(job.application.iter().map(|app| &app.id));
            let names = [format!("{}/{}", job.namespace, job.name), job.description.app_name.to_lowercase()];
            names.iter().chain(ids).any(|text| text.contains(word))
                || job.state.as_str() == word
                || job.allocations.iter().any(|allocation| *allocation.node == **word)
        })
    }

    /// The part of a list to show, and links to the others. `list` is the parameter and the id of its section.
    pub fn paginate<'a, T>(&self, list: &str, items: &'a [T]) -> (&'a [T], Html) {
        let last = items.len().div_ceil(PAGE_SIZE).max(1);
        let number = self.parameters.get(list).and_then(|number| number.parse().ok()).unwrap_or(1).clamp(1, last);
        let (start, end) = ((number - 1) * PAGE_SIZE, items.len().min(number * PAGE_SIZE));
        let format_link = |number: usize| {
            let others = self.parameters.iter().filter(|(name, _)| *name != list);
            let mut query = form_urlencoded::Serializer::new(String::new());
            format!("?{}#{list}", query.extend_pairs(others).append_pair(list, &number.to_string()).finish())
        };
        let links = html! {
            @if last > 1 {
                nav.pager aria-label={ "Pages of " (list) } {
                    span { (start + 1) "–" (end) " of " (items.len()) }
                    @if number > 1 { a href=(format_link(1)) { "First" } a rel="prev" href=(format_link(number - 1)) { "Previous" } }
                    @if number < last { a rel="next" href=(format_link(number + 1)) { "Next" } a href=(format_link(last)) { "Last" } }
                }
            }
        };
        (&items[start..end], links)
    }
}
