#include "gateway/policy_pool.hpp"

#include "base/digest.hpp"
#include "clients/control.hpp"

namespace weir {
namespace {

// Once the files have been read, the folder says only where the first of them lies.
std::string identity_of(PolicySource source) {
  const std::filesystem::path file = std::filesystem::path(source.folder) / source.file_name;
  source.folder = source.file_name.empty() ? "" : file.lexically_normal().string();
  return sha256_hex(encode(source));
}

template <class Value, class Make>
std::shared_ptr<Value> find_or_make(StringMap<std::weak_ptr<Value>>& pool, const std::string& key,
                                    Make make) {
  std::erase_if(pool, [](const auto& entry) { return entry.second.expired(); });
  std::shared_ptr<Value> value = pool[key].lock();
  if (!value) pool[key] = value = make();
  return value;
}

}  // namespace

PolicySource PolicyPool::Source::copy() const {
  PolicySource own = *common;
  own.folder = folder;
  return own;
}

PolicyPool::Source PolicyPool::share(PolicySource source) {
  std::string folder = source.folder;
  const auto make = [&] { return std::make_shared<const PolicySource>(std::move(source)); };
  return {find_or_make(sources_, identity_of(source), make), std::move(folder)};
}

std::shared_ptr<const Policy> PolicyPool::load(const PolicySource& source) {
  return find_or_make(policies_, identity_of(source),
                      [&] { return load_policy(source, ceiling_); });
}

}  // namespace weir
