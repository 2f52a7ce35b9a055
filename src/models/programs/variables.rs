//! Which environment variables a program gets.

use std::collections::HashMap;

use tokio::process::Command;

use super::ProgramError;
use crate::language::value::ExternalProgram;

/// Has no `Debug`, so that it cannot be printed.
pub struct SecretVariables {
    /// The names of the variables that no program inherits.
    pub hidden: Vec<String>,
    /// The values of those that are set, for a program whose `env` names them.
    pub values: HashMap<String, String>,
}

impl SecretVariables {
    pub(super) fn apply(
        &self,
        program: &ExternalProgram,
        command: &mut Command,
    ) -> Result<(), ProgramError> {
        for name in &self.hidden {
            command.env_remove(name);
        }
        for name in &program.env {
            let value = self.values.get(name).ok_or_else(|| ProgramError::CannotStart {
                message: format!("`{program}` needs the variable `{name}`, which is not set"),
                help: "set it in the environment or in `.env`",
            })?;
            command.env(name, value);
        }
        Ok(())
    }
}
