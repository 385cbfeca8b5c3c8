//! What the driver asks of a Streaming job: its secrets, what it depends on, and how to run it by
//! hand.

use anyhow::Result;
use howdah_io::listing::InputFile;
use howdah_runtime::resume::Recipe;
use howdah_runtime::{Code, Secrets, SideFile};

use super::pipe::{as_shell_command, files_named_by};
use super::program::{Step, Streaming};

impl Code for Streaming {
    const KIND: &str = "streaming";
    const HAS_SCRIPTS: bool = true;

    fn describe(&self, recipe: &mut Recipe, shipped: &[SideFile]) -> Result<()> {
        const REDUCING: usize = 1;
        recipe.add("the mapper", 0, &self.mapper)?;
        recipe.add("the combiner", 0, &self.combiner)?;
        recipe.add("the order of keys", 0, &(&self.router, &self.combining_order))?;
        recipe.add("the reducer", REDUCING, &self.reducer)?;
        let combiner = self.combiner.as_ref().and_then(Step::command);
        for (command, stage) in
            [(self.mapper.command(), 0), (combiner, 0), (self.reducer.command(), REDUCING)]
        {
            let named =
                command.map(|own| files_named_by(&own.script, &self.scripts.environment, shipped));
            named.into_iter().flatten().try_for_each(|path| recipe.add_named(path, stage))?;
        }
        self.scripts.environment.describe(recipe, REDUCING)
    }

    fn reproduce(
        &self,
        message: &str,
        input: Option<&InputFile>,
        shipped: &[SideFile],
    ) -> Option<String> {
        let script =
            &if input.is_some() { self.mapper.command() } else { self.reducer.command() }?.script;
        // Else it is what the script has printed that fails, or it would find more files by hand.
        let is_own_failure =
            message.starts_with(&script.to_string()) && !message.contains("not shipped");
        is_own_failure
            .then(|| as_shell_command(script, &self.scripts.environment, input, shipped))?
    }

    fn take_secrets(&mut self) -> Secrets {
        self.scripts.environment.take_secrets()
    }

    fn restore(&mut self, secrets: Secrets) {
        self.scripts.environment.restore(secrets);
    }
}
