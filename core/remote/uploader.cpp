#include "core/remote/uploader.hpp"

#include <fmt/core.h>

#include <map>
#include <mutex>
#include <set>

#include "core/base/digest.hpp"
#include "core/base/files.hpp"
#include "core/base/text.hpp"
#include "core/data/folder_listing.hpp"

namespace mantissa::remote {
namespace {

namespace fs = std::filesystem;

constexpr Index files_in_message = 2000;

/// The window asks again at each edit, so a file that has not been touched is not read again.
std::string known_sha256(const fs::path& file, const std::function<void(Index)>& watch) {
  static std::mutex mutex;
  static std::map<std::string, std::pair<std::array<Index, 5>, std::string>> known;
  const std::array<Index, 5> stamp = size_and_times(file);
  std::unique_lock lock(mutex);
  if (const auto found = known.find(file); found != known.end() && found->second.first == stamp)
    return found->second.second;
  lock.unlock();
  std::string sha256 = sha256_of_file(file, watch);
  lock.lock();
  known[file] = {stamp, sha256};
  return sha256;
}

class Uploader {
 public:
  Uploader(std::string name, const Ask& ask, const Indexing& indexing)
      : name_(std::move(name)), ask_(ask), indexing_(indexing) {}

  fs::path send(const fs::path& path) {
    list(path);
    std::string listing;
    for (const auto& [entry, sha256] : entries_)
      listing.append(entry).append(1, '\0').append(sha256).append(1, '\0');
    const std::string id = sha256_of(listing);
    std::string there = ask_({.place = Tree{id}}).path;
    if (there.empty()) {
      find_missing();
      send_missing();
      for_each_piece({0, std::ssize(entries_)}, files_in_message, [&](Range part) {
        there = ask_({.place = Tree{id,
                                    {entries_.begin() + part.begin, entries_.begin() + part.end},
                                    part.end == std::ssize(entries_)}})
                    .path;
      });
    }
    return fs::path(there) / name_;
  }

 private:
  struct Source {
    fs::path file;
    Content content;  ///< Its offset is what the server has, or -1 for all.
  };

  void list(const fs::path& path) {
    if (!fs::is_directory(path)) {
      add_file(path, name_);
      return;
    }
    const FolderListing listing = list_folder(path, indexing_);
    entries_.push_back({name_});
    for (const std::string& folder : listing.folders) entries_.push_back({name_ + "/" + folder});
    for (const std::string& file : listing.files) add_file(path / file, name_ + "/" + file);
  }

  void add_file(const fs::path& file, const std::string& entry) {
    const std::string sha256 = known_sha256(file, [&](Index done) {
      indexing_.report(fmt::format("checking {}, {}", name_, bytes_text(listed_bytes_ + done)));
    });
    const Index bytes = version_of(file).value_or(FileVersion{}).bytes;
    listed_bytes_ += bytes;
    entries_.push_back({entry, sha256});
    if (hashes_.insert(sha256).second) sources_.push_back({file, {sha256, bytes}});
  }

  void find_missing() {
    for_each_piece({0, std::ssize(sources_)}, files_in_message, [&](Range part) {
      const std::span sources = std::span(sources_).subspan(part.begin, part.size());
      std::vector<Content> offer;
      for (const Source& source : sources) offer.push_back(source.content);
      std::vector<Index> received = ask_({.offer = std::move(offer)}).received;
      received.resize(sources.size());
      for (std::size_t file = 0; file < sources.size(); ++file) {
        Content& content = sources[file].content;
        content.offset = std::clamp<Index>(received[file], -1, content.bytes);
      }
    });
    std::erase_if(sources_, [](const Source& source) { return source.content.offset < 0; });
    for (const auto& [file, content] : sources_) missing_bytes_ += content.bytes - content.offset;
  }

  void send_missing() {
    for (auto& [path, content] : sources_) {
      const InputFile file(path);
      do {
        const Index wanted = std::min(size_.bytes() - batch_bytes_, content.bytes - content.offset);
        Content& part = batch_.emplace_back(content);
        part.data = file.read(content.offset, wanted);
        if (std::ssize(part.data) < wanted)
          throw InputError(
              fmt::format("{} changed while it was being sent. Start again.", path.string()));
        content.offset += wanted;
        sent_bytes_ += wanted;
        batch_bytes_ += wanted + piece_overhead;
        if (batch_bytes_ >= size_.bytes()) send_batch();
      } while (content.offset < content.bytes);
    }
    if (!batch_.empty()) send_batch();
  }

  void send_batch() {
    const auto start = std::chrono::steady_clock::now();
    ask_({.put = std::exchange(batch_, {})});
    size_.note(std::chrono::steady_clock::now() - start);
    batch_bytes_ = 0;
    indexing_.report(fmt::format("sending {}, {} of {}", name_, bytes_text(sent_bytes_),
                                 bytes_text(missing_bytes_)));
  }

  std::string name_;
  const Ask& ask_;
  const Indexing& indexing_;
  std::vector<Tree::Entry> entries_;
  std::vector<Source> sources_;
  std::set<std::string> hashes_;
  std::vector<Content> batch_;
  PayloadSize size_;
  Index listed_bytes_ = 0;
  Index missing_bytes_ = 0;
  Index sent_bytes_ = 0;
  Index batch_bytes_ = 0;
};

}  // namespace

fs::path upload(const fs::path& path, const std::string& name, const Ask& ask,
                const Indexing& indexing) {
  return Uploader(is_plain_name(name) ? name : "_" + name, ask, indexing).send(path);
}

}  // namespace mantissa::remote
