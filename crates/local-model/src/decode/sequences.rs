//! What the model has read. A sequence is a text in llama.cpp's cache; one that no reply uses is kept for later prompts.

use llama_cpp_2::context::LlamaContext;
use llama_cpp_2::model::LlamaModel;
use llama_cpp_2::token::LlamaToken as Token;

/// Each costs a little time in every pass.
const KEPT: usize = 4;
/// A sequence of a recurrent model has a state of tens of megabytes. Others cost only their tokens.
const COUNTS: (usize, usize) = (10, 32);

#[derive(Default, Clone)]
struct Sequence {
    tokens: Vec<Token>,
    is_busy: bool,
    last_used: u64,
}

/// Makes a context whose cache holds so many tokens.
type Maker<'a> = &'a dyn Fn(u32) -> Option<LlamaContext<'a>>;

pub(super) struct Sequences<'a> {
    pub(super) context: LlamaContext<'a>,
    make: Maker<'a>,
    /// The size to which the cache may grow.
    largest: u32,
    /// Recurrent layers have one state for the whole text, so such a sequence cannot be cut.
    pub(super) can_cut: bool,
    all: Vec<Sequence>,
    clock: u64,
}

fn is_recurrent(model: &LlamaModel) -> bool {
    model.is_recurrent() || model.is_hybrid()
}

fn common(one: &[Token], other: &[Token]) -> usize {
    one.iter().zip(other).take_while(|(one, other)| one == other).count()
}

impl<'a> Sequences<'a> {
    pub(super) fn count(model: &LlamaModel) -> usize {
        if is_recurrent(model) { COUNTS.0 } else { COUNTS.1 }
    }

    pub(super) fn new(
        model: &LlamaModel,
        context: LlamaContext<'a>,
        (make, largest): (Maker<'a>, u32),
    ) -> Self {
        Self {
            context,
            make,
            largest,
            can_cut: !is_recurrent(model),
            all: vec![Sequence::default(); Self::count(model)],
            clock: 0,
        }
    }

    /// Doubles the cache, and says whether it could. Its content goes by way of a file, so that memory never holds it twice.
    pub(super) fn grow(&mut self) -> bool {
        let size = self.context.n_ctx();
        let Some(smallest) = (size < self.largest).then(|| (self.make)(1)).flatten() else { return false };
        let file = tempfile::NamedTempFile::new().ok();
        let file = file.filter(|file| self.context.state_save_file(file.path(), &[]).is_ok());
        self.context = smallest;
        if let Some(context) = (self.make)(self.largest.min(2 * size)).or_else(|| (self.make)(size)) {
            self.context = context;
        }
        if self.context.n_ctx() <= size {
            self.largest = 0;
        }
        // What is lost is read again.
        if file.is_none_or(|file| self.context.state_load_file(file.path(), 0).is_err()) {
            (0..self.all.len()).for_each(|id| self.cut(id, 0));
        }
        true
    }

    /// How many replies may have one at a time.
    pub(super) fn most_busy(&self) -> usize {
        self.all.len() - KEPT
    }

    pub(super) fn length(&self, id: usize) -> usize {
        self.all[id].tokens.len()
    }

    pub(super) fn record(&mut self, id: usize, tokens: &[Token]) {
        self.all[id].tokens.extend(tokens);
    }

    /// The longest start of `text` that some sequence has.
    pub(super) fn known_start(&self, text: &[Token]) -> usize {
        self.all.iter().map(|sequence| common(&sequence.tokens, text)).max().unwrap_or(0)
    }

    /// A busy sequence with as much of `text` as can be copied from another.
    pub(super) fn take(&mut self, text: &[Token]) -> usize {
        let usable = |sequence: &Sequence| {
            Some(common(&sequence.tokens, text))
                .filter(|&length| self.can_cut || length == sequence.tokens.len())
        };
        let (length, source) =
            self.all.iter().map(|own| usable(own).unwrap_or(0)).zip(0..).max().unwrap_or_default();
        self.touch(source);
        let id = self.oldest_idle(|_| true).unwrap_or(source);
        if id != source {
            self.cut(id, 0);
            if length > 0 && self.context.copy_kv_cache_seq(source as i32, id as i32, None, None).is_ok() {
                self.all[id].tokens = self.all[source].tokens.clone();
            }
        }
        self.cut(id, length);
        self.all[id].is_busy = true;
        id
    }

    /// Where llama.cpp cannot cut it, all of it goes.
    pub(super) fn cut(&mut self, id: usize, length: usize) {
        let mut clear = |from| self.context.clear_kv_cache_seq(Some(id as u32), from, None).unwrap_or(false);
        let is_cut = length > 0
            && if self.can_cut { clear(Some(length as u32)) } else { length == self.all[id].tokens.len() };
        if !is_cut {
            clear(None);
        }
        self.all[id].tokens.truncate(if is_cut { length } else { 0 });
    }

    /// Keeps it for later prompts, in place of other replies to the same one.
    pub(super) fn keep(&mut self, id: usize, prompt_length: usize) {
        for other in (0..self.all.len()).filter(|&other| other != id) {
            let Sequence { tokens, is_busy, .. } = &self.all[other];
            let shared = common(tokens, &self.all[id].tokens);
            if !is_busy && (shared >= prompt_length || (self.can_cut && shared == tokens.len())) {
                self.cut(other, 0);
            }
        }
        self.all[id].is_busy = false;
        self.touch(id);
        let kept = self.all.iter().filter(|own| !own.is_busy && !own.tokens.is_empty()).count();
        if self.can_cut && kept > KEPT {
            self.evict();
        }
    }

    pub(super) fn discard(&mut self, id: usize) {
        self.cut(id, 0);
        self.all[id].is_busy = false;
    }

    /// Keeps a copy of it as it is now.
    pub(super) fn snapshot(&mut self, id: usize) {
        let copy = self.take(&self.all[id].tokens.clone());
        self.keep(copy, self.length(id) + 1);
    }

    /// Frees the kept sequence that has gone unused for longest. False if there is none.
    pub(super) fn evict(&mut self) -> bool {
        self.oldest_idle(|own| !own.tokens.is_empty()).map(|id| self.cut(id, 0)).is_some()
    }

    /// An empty one is older than any other.
    fn oldest_idle(&self, is_wanted: impl Fn(&Sequence) -> bool) -> Option<usize> {
        let idle = (0..self.all.len()).filter(|&id| !self.all[id].is_busy && is_wanted(&self.all[id]));
        idle.min_by_key(|&id| (!self.all[id].tokens.is_empty(), self.all[id].last_used))
    }

    fn touch(&mut self, id: usize) {
        self.clock += 1;
        self.all[id].last_used = self.clock;
    }
}
