//! Addressing by team, role and capability, and the place of what a run sends in its chain.

use hailer_core::agent::role::Profile;
use hailer_core::text::list;
use hailer_core::worker::run::Cue;
use hailer_core::{AgentName, Message, refusal};
use hailer_host::identity::Caller;
use hailer_store::{Agent, AgentId, Role, Room, Run, Tx};

use super::send::Draft;
use crate::agents::identity::{Me, named};
use crate::agents::observe::observe;
use crate::agents::rooms;
use crate::agents::runs::is_standing_by;
use crate::agents::waits::scopes;
use crate::{Hailer, Result, Work};

impl Hailer {
    /// Gives an agent a role and capabilities by which senders can pick it.
    pub fn set_profile(&mut self, name: &AgentName, profile: Profile) -> Result<()> {
        self.write(|work| {
            let agent = named(work, name)?.id;
            Ok(work.put_role(&Role { agent, profile, standby: None, picked: 0 })?)
        })
    }
}

/// The run that a command runs inside. One that hides it counts as its agent's deepest.
fn run_of(tx: &Tx, caller: &Caller, me: Option<&Agent>) -> Result<Option<Run>> {
    let mut runs = tx.open_runs(None)?;
    let by_session = caller.session.as_ref().filter(|_| !runs.is_empty());
    if let Some(run) = by_session.map(|key| tx.run_in(key)).transpose()?.flatten() {
        return Ok(Some(run));
    }
    let is_told = |run: &Run| caller.run.as_ref() == Some(&run.id);
    runs.retain(|run| is_told(run) || me.is_some_and(|me| me.id == run.agent));
    Ok(runs.into_iter().max_by_key(|run| (is_told(run), run.depth)))
}

/// Why no process would act on mail to the agent, if none would.
fn why_not_live(hailer: &mut Hailer, agent: &Agent) -> Result<Option<String>> {
    let status = observe(hailer, agent)?.observed.status;
    let is_live = agent.name.local().is_human()
        || !(status.state.is_gone() || status.source == hailer_core::agent::status::Source::Link)
        || !scopes(&hailer.home, agent.id, true).is_empty();
    Ok((!is_live).then(|| format!("{} is {status}", agent.name)))
}

/// The live agents that fit what the draft wants. It refuses mail that would only be queued.
pub(super) fn live_for(hailer: &mut Hailer, caller: &Caller, draft: &Draft) -> Result<Vec<Agent>> {
    for name in draft.to.iter().filter(|_| draft.live) {
        let agent = named(&hailer.store.read()?, name)?;
        if let Some(why) = why_not_live(hailer, &agent)? {
            return Err(
                refusal!(NotLive, "{why}").hint("leave out --live to keep the mail for its return")
            );
        }
    }
    let wanted = &draft.wanted;
    if *wanted == Profile::default() {
        return Ok(Vec::new());
    }
    let tx = hailer.store.read()?;
    let (me, roles) = (Me::of(&tx, caller)?, tx.roles(None)?);
    let mut fitting = match &wanted.team {
        Some(team) => tx.members(rooms::existing(&tx, team)?.id)?,
        None => {
            roles.iter().map(|role| tx.agent(role.agent)).collect::<hailer_store::Result<_>>()?
        }
    };
    drop(tx);
    let fits = |agent: &Agent| {
        !wanted.picks_one()
            || roles.iter().any(|role| role.agent == agent.id && wanted.is_met_by(&role.profile))
    };
    fitting.retain(|agent| agent.name != me.name && fits(agent));
    let (mut live, mut absent) = (Vec::new(), Vec::new());
    for agent in fitting {
        match why_not_live(hailer, &agent)? {
            Some(why) => absent.push(why),
            None => live.push(agent),
        }
    }
    if !live.is_empty() {
        return Ok(live);
    }
    let who = if absent.is_empty() {
        String::new()
    } else {
        format!(": {}", list(absent.iter().take(3)))
    };
    let refusal = refusal!(NobodyLive, "no live agent fits ({wanted}){who}");
    let next = "`hailer who` shows teams and roles, and `hailer teammate` starts a teammate";
    let known = roles.iter().filter_map(|role| role.profile.role.as_ref());
    Err(match wanted.role.as_ref().filter(|&role| known.clone().all(|it| it != role)) {
        Some(role) => refusal.suggest(role.as_str(), known.map(|role| role.as_str()), next),
        None => refusal.hint(next),
    })
}

/// All of the `live` agents for a team, and otherwise the least loaded. Equals take turns.
pub(super) fn pick_among(work: &Work, wanted: &Profile, live: &[Agent]) -> Result<Vec<Agent>> {
    if !wanted.picks_one() {
        return Ok(live.to_vec());
    }
    let mut ranked = Vec::new();
    for agent in live {
        let picked = work.role(agent.id)?.map_or(0, |role| role.picked);
        let is_held = agent.hold.is_some_and(|hold| hold.in_force(work.now));
        ranked.push(((is_held, work.load(agent.id)?, picked), agent));
    }
    let best = ranked.into_iter().min_by_key(|(rank, _)| *rank).map(|(_, agent)| agent);
    best.map(|agent| work.set_picked(agent.id, work.last_seq()? + 1)).transpose()?;
    Ok(best.cloned().into_iter().collect())
}

/// The teammates whom a post in the room sets to work: all of its team, unless it names some of them.
pub(crate) fn teammates_for(work: &Work, room: &Room, named: &[AgentId]) -> Result<Vec<Agent>> {
    let team = work.roles(Some(room.id))?;
    if team.iter().any(|role| named.contains(&role.agent)) {
        return Ok(Vec::new());
    }
    let live = team.iter().filter(|role| is_standing_by(work, role));
    live.map(|role| Ok(work.agent(role.agent)?)).collect()
}

/// Records the run that sent a message, and what its recipient was picked for.
pub(super) fn trace_sent(
    work: &Work,
    message: &Message,
    (caller, me): (&Caller, &Me),
    parent: Option<&Message>,
    wanted: &Profile,
) -> Result<()> {
    let (run, wanted) =
        (run_of(work, caller, me.agent.as_ref())?, Some(wanted).filter(|it| it.picks_one()));
    if run.is_none() && wanted.is_none() {
        return Ok(());
    }
    let is_result = run.as_ref().zip(parent).is_some_and(|(run, it)| run.answers.contains(&it.seq));
    work.trace(message.seq, &run.map(|run| run.cue(is_result)).unwrap_or_default(), wanted)?;
    forget_old_traces(work, message.seq)
}

/// Records the place in its chain of a message from another machine, so that a chain ends across links too.
pub(crate) fn trace_received(work: &Work, seq: i64, depth: u32, is_result: bool) -> Result<()> {
    if depth == 0 {
        return Ok(());
    }
    work.trace(seq, &Cue { depth, is_result, ..Cue::default() }, None)?;
    forget_old_traces(work, seq)
}

pub(crate) fn forget_old_traces(work: &Work, newest: i64) -> Result<()> {
    Ok(work.prune_traces(newest - i64::from(work.config.runs_keep))?)
}

/// Gives the mail for which an absent teammate was picked to others that fit.
pub(crate) fn pass_on_picks(work: &Work, agent: AgentId) -> Result<()> {
    let own = work.role(agent)?;
    if !own.is_some_and(|own| own.standby.is_some() && !is_standing_by(work, &own)) {
        return Ok(());
    }
    let mut others = work.roles(None)?;
    others.retain(|role| is_standing_by(work, role));
    for mail in work.waiting(agent, if others.is_empty() { 0 } else { u32::MAX })? {
        let Some(wanted) = work.wanted_for(mail.seq)? else { continue };
        let fitting = others.iter().filter(|role| {
            wanted.is_met_by(&role.profile)
                && (wanted.team.is_none() || wanted.team == role.profile.team)
        });
        let mut fitting: Vec<Agent> =
            fitting.map(|role| work.agent(role.agent)).collect::<hailer_store::Result<_>>()?;
        fitting.retain(|other| other.name != mail.from);
        // The human's seal names the recipient, and a sandbox cannot write a new one.
        let is_sealed = work.home.vouched(work.message(mail.seq)?).from.is_human();
        if is_sealed && work.world.in_sandbox() {
            continue;
        }
        for other in pick_among(work, &wanted, &fitting)? {
            work.move_mail(mail.seq, agent, other.id)?;
            // A sandbox can forge a role in the store, but not the record of a teammate.
            let names = [work.agent(agent)?.name, other.name.clone()];
            if is_sealed && names.iter().all(|name| work.home.was_enlisted(name)) {
                work.home.seal(&work.message(mail.seq)?)?;
            }
            work.changed(other.id)?;
            work.wake_soon(other.id)?;
        }
    }
    Ok(())
}
