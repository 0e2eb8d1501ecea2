package recall

import "strings"

// People ask in their own words and language, and tools answer in theirs. Each line lists words that
// a prompt may use and, after the colon, the words that tool output has for the same thing.
const glossary = `
revision changeset commit sha 提交 コミット 커밋 коммит: commit git log
push 推送 プッシュ 푸시 пуш: push origin
branch trunk 分支 ブランチ 브랜치 ветка: branch main
merge 合并 マージ 병합 слияние: merge
conflict clash 冲突 競合 충돌 конфликт: conflict
diffstat diff 改动 变更 插入 新增 差分 변경 изменения: insertions deletions changed
pr 拉取 プルリク: pr pull
ticket tracker issue 工单 課題 이슈 задача: issue
ci pipeline workflow 流水线: ci run workflow
test check case suite spec 测试 用例 テスト 테스트 тест: test pass
assertion assert verify 断言 验证 検証 검증 проверка: assert expect
green succeed 通过 成功 성공 통과 успешно прошли: pass ok success
red broke broken breakage crash 失败 失敗 실패 упал сбой: fail error
complain complaint problem wrong 错误 报错 エラー 오류 에러 ошибка: error
exception 异常 例外 예외 исключение: exception error
warning 警告 경고 предупреждение: warn
lint linter style tidy formatting 格式: lint fmt format
build compile bundle 构建 编译 打包 ビルド 빌드 сборка: build compile
install 安装 インストール 설치 установка: install
dependency library package 依赖 依存 의존 패키지 зависимость пакет: package module
deploy ship publish release 部署 发布 デプロイ 배포 деплой релиз: deploy publish release
version 版本 バージョン 버전 версия: version
folder directory 目录 フォルダ 폴더 디렉 папка каталог: dir directory
file source 文件 ファイル 파일 файл: file
setting preference option configuration 配置 设置 設定 설정 настройка конфиг: config settings
default 默认 デフォルト 기본 умолчанию: default
function method routine 函数 方法 関数 함수 функция: func def function
delete remove drop 删除 削除 삭제 удалить: delete remove
create introduce 创建 添加 作成 追加 생성 추가 создать добавить: add create
rename relocate move 重命 移动: rename move
fix repair 修复 修正 수정 исправить: fix
duration long slow elapsed 耗时 多久 時間 시간 время: time ms took timeout
timeout hang 超时 タイムアウト 타임 таймаут: timeout
big large size huge 大小 サイズ 크기 размер: size large bytes
limit cap maximum 上限 限制 最大 制限 제한 лимит: max limit
memory ram 内存 メモリ 메모 память: memory
port 端口 ポート 포트 порт: port
address link url 地址 链接 アドレス 주소 адрес ссылка: url http
server 服务 サーバー 서버 сервер: server
database 数据库 データベース база: db database sql
request 请求 リクエスト 요청 запрос: request
response 响应 応答 응답 ответ: response
login credential password 登录 密码 认证 認証 인증 пароль: auth token
permission 权限 権限 권한 права: permission denied
user 用户 ユーザー 사용 пользователь: user
log 日志 ログ 로그 лог: log
process 进程 プロセス процесс: pid process
status state 状态 状態 상태 статус: status
documentation manual 文档 문서 документация: docs readme
search lookup 搜索 查找 検索 검색 поиск: search grep find
image picture 图片 镜像 画像 이미지 образ: image
colour color 颜色 цвет: color
`

// related maps a prompt's term to the terms that may stand for it.
var related = func() map[term][]term {
	table := map[term][]term{}
	for line := range strings.Lines(glossary) {
		asked, answered, _ := strings.Cut(line, ":")
		for _, t := range appendTerms(nil, asked) {
			table[t] = append(table[t], appendTerms(nil, answered)...)
		}
	}
	return table
}()
