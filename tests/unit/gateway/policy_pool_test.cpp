#include "gateway/policy_pool.hpp"

#include "tests/unit/support.hpp"

namespace weir {

TEST_CASE("one policy is held once, from whichever folder it was named") {
  PolicyPool pool(nullptr);
  const PolicySource first{
      .file_name = "../p.yaml", .file_text = "allow: a.test", .folder = "/w/a"};
  PolicySource second = first;
  second.folder = "/w/b";
  const auto policy = pool.load(first);
  const PolicyPool::Source source = pool.share(first);
  CHECK(pool.load(second) == policy);
  CHECK(pool.share(second).common == source.common);
  CHECK(pool.share(second).copy().folder == "/w/b");

  std::vector<PolicySource> others(4, first);
  others[0].folder = "/elsewhere/a";
  others[1].grants.push_back({"b.test", "admin"});
  others[2].secret_values["env:KEY"] = "another-value";
  others[3].report_only = true;
  for (const PolicySource& other : others) {
    CHECK(pool.load(other) != policy);
    CHECK(pool.share(other).common != source.common);
  }
}

}  // namespace weir
