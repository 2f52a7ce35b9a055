//! The settings that a model really runs with, which may not be those that were asked for: `omit`
//! and `extra` override them, and some services ignore them. Whatever checks or reports a setting
//! asks here.

use serde_json::Value as Json;

use super::{Behaviour, Endpoint, Model, Omitted, OutputLimit, Provider, Reasoning};

/// The first Gemini version of which every model ignores a temperature.
const GEMINI_WITHOUT_TEMPERATURE: (u32, u32) = (3, 6);
/// Models that ignore it too, though their names give an earlier version or none.
const OTHER_GEMINIS_WITHOUT_TEMPERATURE: [&str; 3] =
    ["gemini-3.5-flash-lite", "gemini-flash-latest", "gemini-flash-lite-latest"];
/// The names on DeepSeek's own service, which gateways keep.
const DEEPSEEK_MODELS: [&str; 4] =
    ["deepseek-flash", "deepseek-v4-flash", "deepseek-v4-pro", "deepseek-reasoner"];

impl Model {
    /// The temperature at which it samples when it is asked for `asked`. `None` is the server's own.
    pub fn temperature_in_effect(&self, asked: Option<f64>) -> Option<f64> {
        let Behaviour::Remote(endpoint) = &self.behaviour else { return asked };
        if self.ignores_temperature() {
            return None;
        }
        match endpoint.extra_temperature() {
            Some(temperature) => temperature.as_f64(),
            None => asked.filter(|_| endpoint.sends(Omitted::Temperature)),
        }
    }

    /// The output limit when it is asked for `asked`.
    pub fn max_tokens_in_effect(&self, asked: u32) -> u32 {
        let Behaviour::Remote(endpoint) = &self.behaviour else { return asked };
        OutputLimit::stated_in(&endpoint.extra).tokens.map_or(asked, |tokens| tokens as u32)
    }

    /// Whether its service accepts a temperature, and then does not use it.
    pub fn ignores_temperature(&self) -> bool {
        let Behaviour::Remote(endpoint) = &self.behaviour else { return false };
        if endpoint.is_deepseek(&self.name) {
            return endpoint.leaves_thinking_on();
        }
        version_in(&self.name, "gemini-") >= Some(GEMINI_WITHOUT_TEMPERATURE)
            || OTHER_GEMINIS_WITHOUT_TEMPERATURE.iter().any(|name| self.name.contains(name))
    }

    /// The version of one of OpenAI's own GPT models, under its name there or on OpenRouter.
    pub fn gpt_version(&self) -> Option<(u32, u32)> {
        let name = self.name.trim_start_matches("openai/").trim_start_matches("ft:");
        // `gpt-oss` is served by anybody, and `gpt-35` is Azure's name for 3.5.
        let is_own = name.starts_with("gpt-") && !name.starts_with("gpt-oss");
        version_in(name, "gpt-").filter(|(major, _)| is_own && *major != 35)
    }

    /// Claude 5 and later may refuse a JSON field that asks for their reasoning.
    pub fn refuses_to_write_reasoning(&self) -> bool {
        matches!(self.behaviour, Behaviour::Remote(_))
            && version_in(&self.name, "claude-") >= Some((5, 0))
    }
}

impl Endpoint {
    /// `reasoning` in the terms that its provider has.
    pub fn reasoning_in_effect(&self) -> Option<Reasoning> {
        let reasoning = self.reasoning.as_ref()?;
        Some(match (self.provider, reasoning) {
            (Provider::OpenAi, Reasoning::Tokens(_)) => {
                Reasoning::Effort(reasoning.effort().into())
            }
            (Provider::Ollama, Reasoning::Tokens(budget)) => Reasoning::Enabled(*budget > 0),
            _ => reasoning.clone(),
        })
    }

    /// Only Ollama lets a request set the context.
    pub fn context_in_effect(&self) -> Option<u32> {
        self.context.filter(|_| self.provider == Provider::Ollama)
    }

    /// Whether the model `name` is one of DeepSeek's own service. All of those think by default.
    pub fn is_deepseek(&self, name: &str) -> bool {
        let is_own_host = self.url.as_ref().is_some_and(|url| url.contains("://api.deepseek.com"));
        // That name was the model without its thinking.
        let thinks = name != "deepseek-chat";
        self.provider != Provider::Ollama
            && thinks
            && (is_own_host || DEEPSEEK_MODELS.contains(&name))
    }

    fn leaves_thinking_on(&self) -> bool {
        match self.extra.get("thinking").and_then(|thinking| thinking["type"].as_str()) {
            Some(switch) => switch != "disabled",
            None => !self.reasoning.as_ref().is_some_and(Reasoning::is_off),
        }
    }

    /// What `extra` puts in the place where its provider reads a temperature.
    fn extra_temperature(&self) -> Option<&Json> {
        match self.provider {
            Provider::Ollama => self.extra.get("options")?.get("temperature"),
            Provider::Gemini => self.extra.get("generationConfig")?.get("temperature"),
            _ => self.extra.get("temperature"),
        }
    }
}

impl Reasoning {
    /// The nearest of OpenAI's efforts.
    pub fn effort(&self) -> &str {
        match self {
            Self::Effort(effort) => effort,
            Self::Enabled(false) | Self::Tokens(0) => "none",
            Self::Tokens(1..=2048) => "low",
            Self::Enabled(true) | Self::Tokens(2049..=8192) => "medium",
            Self::Tokens(_) => "high",
        }
    }

    pub fn is_off(&self) -> bool {
        self.effort() == "none"
    }
}

/// The major and minor version after `family`, as in `gemini-3.8-flash` and `claude-opus-4-7`.
fn version_in(name: &str, family: &str) -> Option<(u32, u32)> {
    let (_, rest) = name.split_once(family)?;
    // A longer number is a date.
    let number = |part: &str| part.parse::<u32>().ok().filter(|_| part.len() <= 2);
    let parts = rest.split(|letter: char| !letter.is_ascii_alphanumeric());
    let mut numbers = parts.map(number).skip_while(Option::is_none);
    let major = numbers.next()??;
    let minor = numbers.next().flatten().unwrap_or(0);
    Some((major, minor))
}

#[cfg(test)]
mod tests {
    use super::version_in;

    #[test]
    fn a_version_is_found_in_any_spelling_and_a_date_is_none() {
        assert_eq!(version_in("google/gemini-3.8-flash", "gemini-"), Some((3, 8)));
        assert_eq!(version_in("gemini-3-flash-preview", "gemini-"), Some((3, 0)));
        assert_eq!(version_in("gemini-exp-1206", "gemini-"), None);
        assert_eq!(version_in("claude-sonnet-4-20250514", "claude-"), Some((4, 0)));
        assert_eq!(version_in("claude-3-5-haiku", "claude-"), Some((3, 5)));
        assert_eq!(version_in("anthropic/claude-opus-5:beta", "claude-"), Some((5, 0)));
    }
}
