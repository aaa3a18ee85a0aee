"""Scripts by which real clients install `demo` from the Shelf at $U."""

NPM = """export npm_config_registry=$U/npm/ npm_config_audit=false npm_config_update_notifier=false
echo {} >package.json; """
PIP = "python3 -m pip install --disable-pip-version-check -t . -i $U/pypi/simple "
CARGO = r"""touch lib.rs; export CARGO_REGISTRIES_LOCAL_INDEX=sparse+$U/crates/
printf '[package]\nname="mine"\nversion="1.0.0"\n[lib]\npath="lib.rs"\n' >Cargo.toml
printf '[dependencies]\ndemo={version="1",registry="local"}\n' >>Cargo.toml; cargo fetch"""
MAVEN = """echo "<project><modelVersion>4.0.0</modelVersion><artifactId>child</artifactId><parent>
<groupId>test</groupId><artifactId>demo</artifactId><version>{}</version><relativePath/></parent>
<repositories><repository><id>central</id><url>$U/maven</url></repository></repositories>
</project>" >pom.xml
echo "<settings><proxies><proxy><protocol>https</protocol><host>127.0.0.1</host>
<port>${{https_proxy##*:}}</port></proxy></proxies></settings>" >settings.xml
keytool -importcert -noprompt -file $SSL_CERT_FILE -keystore trust -storepass throw-away
export MAVEN_OPTS="-Djavax.net.ssl.trustStore=trust -Djavax.net.ssl.trustStorePassword=throw-away"
mvn -B -s settings.xml -Dmaven.repo.local=m2 validate"""
