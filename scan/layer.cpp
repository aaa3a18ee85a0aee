#include "scan/layer.hpp"

#include <algorithm>
#include <utility>

#include "scan/unescaping.hpp"

namespace weir {
namespace {

// Several layers can each see one file, and files lie inside files.
constexpr size_t kMaxOpenFiles = 128;
// One that is stored as it is shows at every level around it, so the work can double with each.
constexpr unsigned kMaxNestedFiles = 16;

size_t reach_at(const Detectors& detectors, unsigned depth) {
  const size_t match = detectors.longest() + (2 * Matcher::kContext);
  // Wrapped hexadecimal is the longest that a match gets without an escape in it.
  return depth < Layer::kMaxNested ? 3 * match : match;
}

}  // namespace

Layer::Layer(Scan& scan, Origin origin)
    : scan_(scan),
      origin_(std::move(origin)),
      matcher_(scan.detectors, origin_.manner),
      digits_{{{{kRadixes[0], scan.detectors.shortest()}},
               {{kRadixes[1], scan.detectors.shortest()}},
               {{kRadixes[2], scan.detectors.shortest()}}}} {}

Layer::~Layer() { scan_.open_files -= files_.size(); }

// How far from an escape a match that depends on it can extend.
size_t Layer::reach() const { return reach_at(scan_.detectors, origin_.depth + 1); }

Layer::Origin Layer::below(std::string_view encoding) const {
  return {origin_.encoding + (origin_.encoding.empty() ? "" : "+") + std::string(encoding),
          origin_.depth + 1, origin_.files_around, origin_.manner};
}

Layer::Origin Layer::inside(const ArchiveFormat& format) const {
  return {.encoding = below(format.name).encoding, .files_around = origin_.files_around + 1};
}

Job Layer::feed_in_blocks(std::string_view bytes, bool last) {
  do {
    const std::string_view block = bytes.substr(0, scan_.block_size());
    bytes.remove_prefix(block.size());
    co_await feed(block, last && bytes.empty());
  } while (!bytes.empty());
}

Job Layer::feed(std::string_view bytes, bool last) {
  if (scan_.error == ScanError::too_large) co_return;
  co_await YieldPoint(scan_.allowance.cpu);
  Window window{bytes, recent_.size(), size_ - recent_.size(), last};
  if (!recent_.empty()) window.text = recent_.append(bytes);
  size_ += bytes.size();

  const size_t kept = last ? 0 : std::min(window.text.size(), reach() + kMaxEscapeLength);
  const bool decodes = origin_.depth < kMaxNested;
  // Most of what digits decode to, and all compressed data, is noise.
  const bool has_text = scan_.detectors.may_be_in(window.text);
  const bool is_noise = !has_text && !may_hold_a_file(window.text, kMaxNested - origin_.depth);
  const Stretches words = has_text ? matcher_.words_in(window) : Stretches();
  if (has_text) matcher_.feed(window, words, origin_.encoding, scan_.fed, scan_.report);
  for (size_t i = 0; decodes && i < digits_.size(); ++i) {
    std::string packed;
    if (has_text && !digits_[i].decoder.feed(window, words, packed)) packed.clear();
    if (!packed.empty() || (last && !digits_[i].alignments.empty()))
      co_await follow_digits(kRadixes[i], digits_[i], packed, last);
  }
  if (is_noise)
    files_from_ = std::max(files_from_, size_ - std::min<uint64_t>(kept, kMaxMagicLength - 1));
  if (!origin_.is_compressed && (!files_.empty() || open_file(window)))
    co_await follow_files(window);
  // Last, so that a finding is not put down to escapes that only lie near it.
  for (size_t i = 0; decodes && i < escapes_.size(); ++i) {
    Unescaping& state = escapes_[i];
    if (goes_on_unescaping(kEscapeSchemes[i], state, window, is_noise))
      co_await follow_escapes(kEscapeSchemes[i], state, window, is_noise);
    // What is kept may yet turn out to be the start of something.
    if (!state.inner) state.at = std::max(state.at, size_ - kept);
  }

  // A new string, so that a layer that waits holds no more than this.
  recent_ = std::string(window.text.substr(window.text.size() - kept));
}

// Moves on to the next certain escape, and starts a layer some way before it.
bool Layer::start_unescaping(const EscapeScheme& scheme, Unescaping& state, const Window& window) {
  const std::string_view text = window.text;
  size_t at = text.find(scheme.lead, state.at - window.offset);
  while (at < text.size()) {
    const Escape escape = scheme.read(text, at);
    if (escape.kind == Escape::Kind::cut_short) break;
    if (escape.kind == Escape::Kind::certain) {
      state.at = window.offset + at - std::min(at, reach());
      state.until = window.offset + at + 1;
      Origin origin = below(scheme.name);
      origin.manner.starts_cut = origin.manner.starts_cut || state.at > 0;
      state.inner = std::make_unique<Layer>(scan_, std::move(origin));
      return true;
    }
    at = text.find(scheme.lead, at + escape.length);
  }
  state.at = window.offset + std::min(at, text.size());
  return false;
}

bool Layer::goes_on_unescaping(const EscapeScheme& scheme, Unescaping& state, const Window& window,
                               bool is_noise) {
  return state.inner || (!is_noise && start_unescaping(scheme, state, window));
}

Job Layer::follow_escapes(const EscapeScheme& scheme, Unescaping& state, const Window& window,
                          bool is_noise) {
  Buffer room;
  do {
    size_t until = state.until - window.offset;
    size_t at = state.at - window.offset;
    const std::string_view decoded = unescape(scheme, window, at, until, reach(), room);
    state.at = window.offset + at;
    state.until = window.offset + until;
    const bool at_end = at == window.text.size();
    co_await state.inner->feed(decoded, window.last && at_end);
    if (at_end || at < until) co_return;
    if (state.inner->reads_a_file()) {
      state.until = state.at + reach();
    } else {
      state.inner.reset();
    }
  } while (goes_on_unescaping(scheme, state, window, is_noise));
}

// `packed` is empty where the stream only ends.
Job Layer::follow_digits(const Radix& radix, Digits& state, std::string_view packed, bool last) {
  std::string aligned;
  state.alignments.resize(radix.alignments());
  for (unsigned i = 0; i < radix.alignments(); ++i) {
    std::unique_ptr<Layer>& layer = state.alignments[i];
    if (!packed.empty()) state.decoder.align(packed, i, aligned);
    // For a short text, to make a layer costs more than to find that it would have nothing to do.
    if (!layer && last && !scan_.detectors.may_be_in(aligned) &&
        !may_hold_a_file(aligned, kMaxNested - origin_.depth - 1))
      continue;
    if (!layer) {
      Origin origin = below(radix.name);
      origin.manner = {.junk_at_edges = true};
      layer = std::make_unique<Layer>(scan_, std::move(origin));
    }
    co_await layer->feed(aligned, last);
  }
}

// Moves on to the next place where a file may start. False if the window has none.
bool Layer::open_file(const Window& window) {
  const std::string_view text = window.text;
  // The file that starts a compressed stream is that stream.
  const size_t at = std::max<uint64_t>(files_from_, origin_.is_coded ? 1 : 0) - window.offset;
  ArchiveStart found = find_archive(text, at);
  // A reading that garbles a jar opens many false members, which is no ground to refuse.
  while (found.format != nullptr && found.format->name == "zip" &&
         scan_.open_files >= kMaxOpenFiles / 2) {
    note_unreadable(*found.format);
    found = find_archive(text, found.at + 1);
  }
  const auto [magic, format] = found;
  if (format == nullptr) {
    files_from_ =
        window.offset + std::max(at, text.size() - std::min(text.size(), kMaxMagicLength - 1));
    return false;
  }
  const uint64_t start = window.offset + magic;
  files_from_ = start + 1;
  files_.push_back(
      std::make_unique<File>(File{*format, format->open(), start, start == 0,
                                  origin_.depth > 0 || origin_.is_coded || start < files_until_}));
  if (++scan_.open_files > kMaxOpenFiles || origin_.files_around >= kMaxNestedFiles)
    scan_.error = ScanError::too_large;
  return true;
}

// Resets the file's unpacker where it ends.
Job Layer::read_file(File& file, const Window& window) {
  const Unpacking to{[&](std::string_view bytes) {
                       if (!file.inner)
                         file.inner = std::make_unique<Layer>(scan_, inside(file.format));
                       return file.inner->feed(bytes, false);
                     },
                     scan_.allowance.expansion, scan_.allowance.cpu};
  std::string_view rest = window.text.substr(file.at - window.offset);
  co_await YieldPoint(scan_.allowance.cpu);
  co_await file.unpacker->read(rest, to);
  file.at = window.offset + window.text.size() - rest.size();
  files_until_ = std::max(files_until_, file.at);
  if (file.unpacker->state() == Unpacker::State::going && !window.last) {
    scan_.lag = std::max(scan_.lag, file.format.lag);
    co_return;
  }
  if (file.inner) co_await file.inner->feed("", true);
  close_file(file);
  file.unpacker.reset();
}

void Layer::close_file(const File& file) {
  using State = Unpacker::State;
  const State state = file.unpacker->state();
  if (state == State::too_large) scan_.error = ScanError::too_large;
  // Of one that is cut short, only a block that was never given is unread.
  const bool has_failed = state == State::damaged || (state == State::going && file.format.lag > 0);
  const bool is_recognised = file.starts_its_stream || file.unpacker->is_recognised();
  const bool is_closed = state == State::closed || file.unpacker->has_gaps() ||
                         (has_failed && is_recognised && !file.may_be_garbled);
  if (is_closed) note_unreadable(file.format);
}

void Layer::note_unreadable(const ArchiveFormat& format) {
  if (scan_.allowance.closed_archive.empty())
    scan_.allowance.closed_archive = below(format.name).encoding;
}

Job Layer::follow_files(const Window& window) {
  for (size_t i = 0;
       scan_.error != ScanError::too_large && (i < files_.size() || open_file(window));) {
    co_await read_file(*files_[i], window);
    if (files_[i]->unpacker) {
      ++i;
    } else {
      files_.erase(files_.begin() + static_cast<ptrdiff_t>(i));
      --scan_.open_files;
    }
  }
}

void Layer::unpack_files() {
  origin_.is_compressed = false;
  if (std::exchange(origin_.is_coded, false)) files_from_ = size_ - recent_.size();
}

bool Layer::any_below(const std::function<bool(Layer&)>& test) {
  const auto passes = [&](const std::unique_ptr<Layer>& layer) { return layer && test(*layer); };
  return std::ranges::any_of(files_, passes, &File::inner) ||
         std::ranges::any_of(escapes_, passes, &Unescaping::inner) ||
         std::ranges::any_of(digits_, [&](const Digits& digits) {
           return std::ranges::any_of(digits.alignments, passes);
         });
}

bool Layer::reads_a_file() {
  return scan_.open_files > 0 && (!files_.empty() || any_below(&Layer::reads_a_file));
}

size_t Layer::begun_secret() {
  size_t longest = scan_.detectors.begun_secret(recent_);
  // What digits spell lies within their run, which is held whole.
  for (const Unescaping& escapes : escapes_) {
    if (escapes.inner)
      longest = std::max(longest, kMaxEscapeLength * escapes.inner->begun_secret());
  }
  return longest;
}

std::optional<uint64_t> Layer::settle(uint64_t deadline) {
  if (matcher_.undecided_since().value_or(deadline) < deadline) {
    matcher_.settle(origin_.encoding, scan_.report);
  }
  std::optional<uint64_t> oldest = matcher_.undecided_since();
  any_below([&](Layer& layer) {
    if (const auto since = layer.settle(deadline))
      oldest = std::min(*since, oldest.value_or(*since));
    return false;
  });
  return oldest;
}

}  // namespace weir
