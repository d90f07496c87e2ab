//! Counting an agent's tokens, from its client's own record. No hook does this.

use hailer_core::Timestamp;
use hailer_core::agent::session::Session;
use hailer_core::agent::usage::ModelCall;
use hailer_core::team::assignment::TokenBudget;
use hailer_host::home::Home;
use hailer_store::{Agent, AgentId, Counted, Tx};

use crate::{Hailer, Result, Work};

fn keep(work: &Work, agent: AgentId, session: &Session, calls: &[ModelCall]) -> Result<()> {
    calls.iter().try_for_each(|call| Ok(work.add_model_call(agent, session.key.client, call)?))
}

/// Adds what its session's record has gained, and the rest of the record of the session before.
pub(crate) fn count_tokens(hailer: &mut Hailer, agent: AgentId) -> Result<()> {
    let tx = hailer.store.read()?;
    let (before, bound) = (tx.counted(agent)?, tx.binding(agent)?.map(|binding| binding.session));
    drop(tx);
    let mut records: Vec<Counted> = before.iter().cloned().collect();
    match (records.last_mut(), bound) {
        (Some(last), Some(session)) if last.session.key == session.key => last.session = session,
        (_, session) => {
            records.extend(session.map(|session| Counted { session, places: Default::default() }))
        }
    }
    let read = |it: &mut Counted| hailer.world.model_calls(&it.session, &mut it.places);
    let calls: Vec<_> = records.iter_mut().map(read).collect();
    let is_news =
        |it: &&Counted| before.as_ref().map_or(!it.places.is_empty(), |before| before != *it);
    let Some(latest) = records.last().filter(is_news) else { return Ok(()) };
    let record = |work: &Work| {
        records
            .iter()
            .zip(&calls)
            .try_for_each(|(it, calls)| keep(work, agent, &it.session, calls))?;
        Ok(work.set_counted(agent, latest)?)
    };
    if calls.iter().all(Vec::is_empty) { hailer.write_unseen(record) } else { hailer.write(record) }
}

fn budget_of(home: &Home, agent: &Agent) -> Option<TokenBudget> {
    home.assignment(&agent.name)?.budget
}

/// Counts at once for an agent that has a budget.
pub(crate) fn count_against_budget(hailer: &mut Hailer, agent: &Agent) -> Result<()> {
    budget_of(&hailer.home, agent).map_or(Ok(()), |_| count_tokens(hailer, agent.id))
}

/// Its budget and the tokens that it has used, once those have reached it.
pub(crate) fn spent_budget(
    tx: &Tx,
    home: &Home,
    agent: &Agent,
) -> Result<Option<(TokenBudget, u64)>> {
    let Some(budget) = budget_of(home, agent) else { return Ok(None) };
    let used = tx.used(agent.id, budget.since..Timestamp::MAX)?.total;
    Ok((used >= budget.tokens).then_some((budget, used)))
}

/// Deletes the calls before that time, but for those that a budget still counts.
pub(crate) fn forget_model_calls(work: &Work, before: Timestamp) -> Result<()> {
    let mut agents: Vec<_> =
        work.used_by_quarter(Timestamp::UNIX_EPOCH)?.iter().map(|it| it.0).collect();
    agents.dedup();
    agents.into_iter().try_for_each(|agent| {
        let counts_from = budget_of(work.home, &work.agent(agent)?).map_or(before, |it| it.since);
        Ok(work.prune_model_calls(agent, before.min(counts_from))?)
    })
}
