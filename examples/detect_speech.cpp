// Streams a WAV file through Silero VAD, and prints when each stretch of speech starts and ends.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstdio>
#include <frit/frit.hpp>
#include <fstream>
#include <optional>
#include <span>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

namespace {

/// Reads 16-bit PCM of one channel, at 16 or 8 kHz.
class WavReader {
 public:
  explicit WavReader(const std::string& path) : file_(path, std::ios::binary) {
    const auto require = [&](bool holds, const std::string& problem) {
      if (!holds) throw std::runtime_error(path + ": " + problem);
    };
    require(file_.is_open(), "cannot open the file");
    const auto riff = take<Chunk>();
    require(is(riff.name, "RIFF") && is(take<Name>(), "WAVE"), "this is not a WAV file");
    Format format{};
    auto chunk = take<Chunk>();
    for (; file_ && !is(chunk.name, "data"); chunk = take<Chunk>()) {
      const bool is_format = is(chunk.name, "fmt ") && chunk.bytes >= sizeof format;
      if (is_format) format = take<Format>();
      const int64_t padded = int64_t{chunk.bytes} + (chunk.bytes % 2);
      file_.ignore(is_format ? padded - int64_t{sizeof format} : padded);
    }
    require(file_.good(), "the file ends before its samples");
    require(format.encoding == 1 && format.bits == 16 && format.channels == 1 &&
                (format.rate == 16000 || format.rate == 8000),
            "the samples must be 16-bit PCM of one channel, at 16 or 8 kHz; convert the file with "
            "'ffmpeg -i IN -ac 1 -ar 16000 OUT.wav'");
    rate_ = format.rate;
    samples_left_ = chunk.bytes / 2;
  }

  [[nodiscard]] int64_t rate() const { return rate_; }

  /// Gives how many samples were left for `out`. The rest of it becomes silence.
  int64_t read(std::span<float> out) {
    std::vector<int16_t> samples(out.size());
    file_.read(reinterpret_cast<char*>(samples.data()),
               2 * std::min<int64_t>(std::ssize(out), samples_left_));
    std::ranges::transform(samples, out.begin(), [](float sample) { return sample / 32768; });
    samples_left_ -= file_.gcount() / 2;
    return file_.gcount() / 2;
  }

 private:
  using Name = std::array<char, 4>;
  struct Chunk {
    Name name;
    uint32_t bytes;
  };
  struct Format {
    uint16_t encoding, channels;
    uint32_t rate, bytes_per_second;
    uint16_t bytes_per_frame, bits;
  };

  static bool is(const Name& name, std::string_view text) { return std::ranges::equal(name, text); }

  /// The file is little-endian, as are all the processors that Frit runs on.
  template <class T>
  T take() {
    T value{};
    file_.read(reinterpret_cast<char*>(&value), sizeof value);
    return value;
  }

  std::ifstream file_;
  int64_t rate_ = 0;
  int64_t samples_left_ = 0;
};

/// Speech starts at a likely chunk, and ends where a long enough run of unlikely ones starts.
class Stretches {
 public:
  void add(double seconds, float probability) {
    if (probability >= kLikely) {
      if (!start_) start_ = seconds;
      pause_.reset();
    } else if (start_ && probability < kUnlikely) {
      if (!pause_) pause_ = seconds;
      if (seconds - *pause_ >= kShortestPause) end(*pause_);
    }
  }

  void end(double seconds) {
    if (start_) std::printf("%.3f s to %.3f s\n", *start_, seconds);
    start_ = pause_ = std::nullopt;
  }

 private:
  static constexpr float kLikely = 0.5F;
  static constexpr float kUnlikely = 0.35F;
  static constexpr double kShortestPause = 0.1;

  std::optional<double> start_;
  std::optional<double> pause_;
};

}  // namespace

int main(int argc, char** argv) try {
  if (argc != 3) {
    std::fputs("usage: detect_speech silero_vad.onnx AUDIO.wav\n", stderr);
    return 2;
  }
  WavReader audio(argv[2]);

  const frit::engine cpu("cpu");
  const frit::stream stream(cpu);
  const auto model = frit::executable::compile_file(cpu, argv[1], {.state = {{"stateN", "state"}}});
  const frit::state listener(model);  // Each stream of audio needs one.

  // The model takes 32 ms of new samples, after the last 4 ms of those before them.
  const int64_t context = audio.rate() / 250;
  std::vector<float> window(9 * context);
  const frit::tensor samples = frit::tensor::wrap(cpu, window.data(), {1, std::ssize(window)});
  const frit::tensor rate = frit::tensor::scalar(cpu, audio.rate());

  Stretches stretches;
  double seconds = 0;
  while (const int64_t count = audio.read(std::span(window).subspan(context))) {
    stretches.add(seconds, *listener.run(stream, {samples, rate})[0].data<float>());
    std::copy(window.end() - context, window.end(), window.begin());
    seconds += static_cast<double>(count) / static_cast<double>(audio.rate());
  }
  stretches.end(seconds);
} catch (const std::exception& failure) {
  std::fprintf(stderr, "%s\n", failure.what());
  return 1;
}
